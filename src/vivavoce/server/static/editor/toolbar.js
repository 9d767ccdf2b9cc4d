// Search, filters and replacing, above the list.

import { flagName, SIDES } from "/viewer/viewer.js";
import { counted } from "../lib/text.js";
import { Icon, IconButton, reading, Select } from "../lib/widgets.js";
import { html, useSignal } from "../vendor/preact.js";
import { chord, focusList } from "./keys.js";

/** @import {Editor} from "./state.js" */
/** @import {Signal} from "../vendor/preact.js" */

const CONFIDENCES = [
  ["Infinity", "Any confidence"],
  ...[80, 60, 40].map((percent) => [`${percent / 100}`, `Below ${percent}%`]),
];

/** @param {Signal<string>} state */
const setting = (state) => (/** @type {string} */ value) => (state.value = value);

/** @param {{editor: Editor}} props */
export function Toolbar({ editor }) {
  const { filter, replacing } = editor;
  const [rows, speakers] = [editor.rows.value, editor.speakers.value];
  const unfolded = useSignal(false); // on a phone
  const fixed = { all: "All sentences", check: "To check", written: "Edited" };
  const flags = new Set([...rows.flatMap((row) => row.flags), filter.kind.value]);
  const kinds = [
    ...Object.entries(fixed),
    ...[...flags].flatMap((flag) => (flag in fixed ? [] : [[flag, `Flag: ${flagName(flag)}`]])),
  ];
  const names = [...new Set([...speakers, filter.speaker.value])].filter(Boolean);
  const onKeyDown = (/** @type {KeyboardEvent} */ event) => {
    const keys = chord(event);
    if (event.isComposing || !["Enter", "ArrowDown", "Escape"].includes(keys)) return;
    event.preventDefault();
    if (keys === "Escape") filter.query.value = "";
    else editor.goTo(editor.visible.value[0]);
    focusList();
  };
  const next = () => {
    editor.nextToCheck(1);
    focusList();
  };
  return html`
    <div class="toolbar ${unfolded.value || replacing.value ? "unfolded" : ""}">
      <input type="search" class="small" dir="auto" aria-label="Search" placeholder="Search"
        value=${filter.query.value} onInput=${reading(setting(filter.query))} onKeyDown=${onKeyDown} />
      ${replacing.value && html`<${Replace} editor=${editor} />`}
      <${IconButton} icon="replace" label="Search and replace" keys="R" aria-pressed=${replacing.value}
        onClick=${() => (replacing.value = !replacing.value)} />
      <${IconButton} icon="filter" label="Filters" class="icon-button unfold" aria-pressed=${unfolded.value}
        onClick=${() => (unfolded.value = !unfolded.value)} />
      <div class="filters">
        <${Select} class="small" aria-label="Show" value=${filter.kind.value} options=${kinds}
          onChange=${setting(filter.kind)} />
        <${Select} class="small" aria-label="Filter by speaker" value=${filter.speaker.value}
          options=${[["", "All speakers"], ...names.map((name) => [name, name])]} onChange=${setting(filter.speaker)} />
        <${Select} class="small" aria-label="Filter by confidence" value="${filter.below.value}" options=${CONFIDENCES}
          onChange=${(/** @type {string} */ value) => (filter.below.value = Number(value))} />
      </div>
      <button class="small next ${editor.toCheck.value.length ? "due" : ""}" title="Next to check (N)"
        disabled=${!editor.toCheck.value.length} onClick=${next}>
        <${Icon} name="flag" /> ${editor.toCheck.value.length} to check
      </button>
      ${
        filter.active.value &&
        html`<p class="shown muted" role="status">
          ${editor.visible.value.length} of ${counted(rows.length, "sentence")}
          <button class="link" onClick=${() => filter.clear()}>Show all</button>
        </p>`
      }
    </div>
  `;
}

/** @param {{editor: Editor}} props */
function Replace({ editor }) {
  const { filter } = editor;
  const [replacement, where] = [useSignal(""), useSignal("both")];
  const sides = SIDES.filter((side) => ["both", side].includes(where.value));
  const rows = editor.visible.value.filter((row) => filter.count(row, sides));
  const count = rows.reduce((sum, row) => sum + filter.count(row, sides), 0);
  const here = rows.some((row) => row.id === editor.selectedId.value);
  const replaceAll = (/** @type {Event} */ event) => {
    event.preventDefault();
    return editor.replace(replacement.value, sides);
  };
  const replaceHere = () => {
    editor.replace(replacement.value, sides, editor.selectedId.value);
    editor.move(1);
  };
  const toggle = (/** @type {Signal<boolean>} */ state, /** @type {string} */ label) => html`
    <label class="check">
      <input type="checkbox" checked=${state.value} onChange=${() => (state.value = !state.value)} /> ${label}
    </label>
  `;
  const places = Object.entries({
    both: "On both sides",
    source: "In the original",
    target: "In the translation",
  });
  return html`
    <form class="replace" onSubmit=${replaceAll}>
      <input class="small" dir="auto" aria-label="Replace with" placeholder="Replace with"
        value=${replacement.value} onInput=${reading(setting(replacement))} />
      ${editor.document.to && html`<${Select} class="small" aria-label="Where" value=${where.value} options=${places} onChange=${setting(where)} />`}
      ${toggle(filter.matchCase, "Match case")} ${toggle(filter.wholeWords, "Whole words")}
      <button type="button" class="small" disabled=${!here} onClick=${replaceHere}>In this sentence</button>
      <button class="small primary" disabled=${!count}>Replace all ${count}</button>
    </form>
  `;
}
