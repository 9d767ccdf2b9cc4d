// The numbered list of sentences, which are edited where they stand.

import { clock, flagName, SIDES } from "/viewer/viewer.js";
import { letters, Marked, plain, withStressToggled } from "../lib/marks.js";
import { sentenceCase } from "../lib/text.js";
import { Icon, reading } from "../lib/widgets.js";
import { html, useComputed, useEffect, useLayoutEffect, useRef } from "../vendor/preact.js";
import { isDoubtful, needsCheck } from "./filter.js";
import { Inspector } from "./inspector.js";
import { chord, focusList } from "./keys.js";

/** @import {Side} from "../lib/types.js" */
/** @import {Editor} from "./state.js" */
/** @import {BriefLine, Field, Row} from "./types.js" */

const NAMES = { source: "Original", target: "Translation" };

/** @param {{editor: Editor, narrow: boolean}} props */
export function SentenceList({ editor, narrow }) {
  const [rows, numbers] = [editor.visible.value, editor.numbers.value];
  const scrolled = () => editor.scrolled();
  const nothing = editor.rows.value.length ? "No sentence matches." : "No speech was found.";
  useEffect(focusList, []);
  return html`
    ${editor.orphans.value.map((edit) => html`<${Refused} editor=${editor} edit=${edit} />`)}
    <ol class="rows ${editor.document.to ? "" : "transcript"}" tabindex="0" aria-label="Sentences"
      onWheel=${scrolled} onTouchMove=${scrolled}>
      ${rows.map(
        (row) =>
          html`<${Sentence} key=${row.id} ...${{ editor, row, narrow }} number=${numbers.get(row.id)} />`,
      )}
      ${!rows.length && html`<li class="empty">${nothing}</li>`}
    </ol>
  `;
}

/**
 * It reads only what is true of itself, so a change draws one or two sentences and not all.
 * @param {{editor: Editor, row: Row, number: number, narrow: boolean}} props
 */
function Sentence({ editor, row, number, narrow }) {
  const { id } = row;
  const node = useRef(/** @type {HTMLElement | null} */ (null));
  const selected = useComputed(() => editor.selectedId.value === id).value;
  const field = useComputed(() =>
    editor.field.value?.id === id ? editor.field.value : null,
  ).value;
  const refused = editor.document.outbox.refused;
  const hasRefused = useComputed(() => refused.value.some((edit) => edit.id === id)).value;
  const sounding = useComputed(
    () => editor.player.playing.value && editor.player.row.value?.id === id,
  ).value;
  useEffect(() => {
    if (selected) node.current?.scrollIntoView({ block: "nearest" });
  }, [selected]);

  const states = { selected, sounding, unsaved: row.unsaved, doubtful: needsCheck(row) };
  const classes = Object.entries(states).flatMap(([name, on]) => (on ? name : []));
  const play = () => {
    editor.goTo(row);
    focusList();
    return editor.player.playing.value || editor.player.playRow(row);
  };
  return html`
    <li ref=${node} class=${classes.join(" ")} aria-current=${selected || null}>
      <button class="place" tabindex="-1" aria-label="Play sentence ${number}" onClick=${play}>
        <b>${number}</b><span>${row.source.start === null ? "" : clock(row.source.start)}</span>
      </button>
      <span class="who" onClick=${() => editor.goTo(row)}>
        <bdi class="speaker" title=${row.speaker}>${row.speaker}</bdi>
      </span>
      ${SIDES.map((side) => {
        const props = { editor, row, side, line: row[side] };
        if (field?.side === side)
          return html`<${TextField} key=${side} ...${props} field=${field} />`;
        return row[side] && html`<${Text} ...${props} />`;
      })}
      <${Remarks} editor=${editor} row=${row} hasRefused=${hasRefused} />
      ${selected && narrow && html`<${Inspector} editor=${editor} />`}
    </li>
  `;
}

/** @typedef {{editor: Editor, row: Row, side: Side, line: BriefLine}} TextProps */

/** @param {TextProps} props */
const writing = ({ editor, line }) => ({
  lang: line.language,
  dir: editor.document.view.peek().rtl.includes(line.language) ? "rtl" : "ltr",
});

/** @param {TextProps} props */
function Text(props) {
  const { editor, row, side, line } = props;
  const open = (/** @type {PointerEvent} */ event) => {
    // On a phone the first tap only selects, or its keyboard would cover the list.
    if (event.pointerType === "touch" && editor.selectedId.value !== row.id)
      return editor.goTo(row);
    editor.open(row, side, { caret: letters(line.text)[clickedPlace(event)]?.at });
  };
  const hint = side === "source" ? "Type what was said" : "Type the translation";
  // The open text closes only with the click, so that the list does not shift under the pointer.
  const keepFocus = (/** @type {Event} */ event) => editor.field.value && event.preventDefault();
  return html`
    <p class="text ${side}" data-hint=${hint} ...${writing(props)} onMouseDown=${keepFocus} onClick=${open}>
      <${Marked} text=${line.text} found=${editor.filter.pattern.value} />
    </p>
  `;
}

/**
 * How many characters of a paragraph come before a click; -1 if the browser does not tell.
 * @param {MouseEvent} event
 */
function clickedPlace({ currentTarget, clientX, clientY }) {
  const [paragraph, range] = [/** @type {Node} */ (currentTarget), new Range()];
  const caret = document.caretPositionFromPoint?.(clientX, clientY);
  if (!caret || !paragraph.contains(caret.offsetNode)) return -1;
  range.setStart(paragraph, 0);
  range.setEnd(caret.offsetNode, caret.offset);
  return range.toString().length;
}

/** @param {TextProps & {field: Field}} props */
function TextField(props) {
  const { editor, row, side, line, field } = props;
  const node = useRef(/** @type {HTMLTextAreaElement} */ (/** @type {unknown} */ (null)));
  const text = field.typed ?? line.text; // Until it is changed, it follows the server.
  const locked = editor.document.isLocked(row.id);
  useLayoutEffect(() => {
    const caret = field.caret ?? text.length;
    node.current.focus();
    node.current.setSelectionRange(caret, caret);
  }, []);

  const stress = () => {
    const { value, selectionStart, selectionEnd } = node.current;
    const [start, end] = [selectionStart, selectionEnd].map(
      (place) => letters(value).filter(({ at }) => at < place).length,
    );
    const words = new Intl.Segmenter(undefined, { granularity: "word" }).segment(plain(value));
    const word = [start, start - 1].map((at) => words.containing(at)).find((w) => w?.isWordLike);
    const [from, to] =
      word && start === end ? [word.index, word.index + word.segment.length] : [start, end];
    const marked = withStressToggled(value, from, to);
    const caret = letters(marked)[to]?.at ?? marked.length;
    node.current.value = marked;
    node.current.setSelectionRange(caret, caret);
    editor.type(marked);
  };
  const split = () => {
    editor.split(node.current.value.slice(0, node.current.selectionStart));
    focusList();
  };
  const cancel = () => {
    editor.field.value = null;
    focusList();
  };
  /** @type {Record<string, () => unknown>} */
  const keys = {
    Enter: focusList, // Leaving the field saves it.
    "Shift+Enter": focusList,
    Escape: cancel,
    Tab: () => editor.openNext(1) || focusList(),
    "Shift+Tab": () => editor.openNext(-1) || focusList(),
    "Ctrl+I": stress,
    "Ctrl+Enter": split,
  };
  const onKeyDown = (/** @type {KeyboardEvent} */ event) => {
    const composing = event.isComposing || event.keyCode === 229; // Safari tells only by the code.
    const run = !composing && keys[chord(event)];
    if (!run) return;
    event.preventDefault();
    run();
  };
  const onBlur = () => {
    const open = editor.field.peek();
    // It stays open while a person looks something up in another window.
    const left = document.activeElement !== node.current;
    if (left && open?.id === row.id && open.side === side) editor.commit();
  };
  return html`
    <div class="text field ${side}" ...${writing(props)}>
      <div class="grown" data-text=${text}>
        <textarea ref=${node} rows="1" value=${text} readonly=${locked} enterkeyhint="done"
          aria-label=${NAMES[side]} onInput=${reading((typed) => editor.type(typed))}
          ...${{ onKeyDown, onBlur }} />
      </div>
      <div class="tools" dir="ltr" onMouseDown=${(/** @type {Event} */ e) => e.preventDefault()}>
        <button tabindex="-1" title="Ctrl+I" onClick=${stress}>Stress word</button>
        <button tabindex="-1" title="Ctrl+Enter" onClick=${split}>Split here</button>
        <button tabindex="-1" title="Escape" onClick=${cancel}>Cancel</button>
      </div>
    </div>
  `;
}

/** @param {{editor: Editor, row: Row, hasRefused: boolean}} props */
function Remarks({ editor, row, hasRefused }) {
  const doubts = row.flags.map(flagName);
  if (isDoubtful(row)) doubts.push(`confidence ${Math.round(100 * row.confidence)}%`);
  const unspoken = row.silent && row.target !== null;
  if (!doubts.length && !row.note && !row.checked && !unspoken && !hasRefused) return null;
  return html`
    <div class="remarks">
      ${
        row.checked
          ? html`<span class="checked"><${Icon} name="check" /> checked</span>`
          : html`${doubts.map((doubt) => html`<span class="flag">${doubt}</span>`)}
              ${row.note && html`<span class="error">${row.note}</span>`}`
      }
      ${unspoken && html`<span class="muted">not spoken</span>`}
      ${hasRefused && editor.refusedOf(row.id).map((edit) => html`<${Refused} ...${{ editor, edit, row }} />`)}
    </div>
  `;
}

/**
 * A text that the server did not take. It has no `row` if its sentence is gone.
 * @param {{editor: Editor, edit: import("./types.js").Edit, row?: Row}} props
 */
function Refused({ editor, edit, row }) {
  const why = row ? sentenceCase(edit.refusal ?? "") : "Its sentence was deleted or merged.";
  return html`
    <p class="refused" role="alert">
      <span>“<bdi>${edit.shown?.target ?? edit.shown?.source}</bdi>” is not saved. ${why}</span>
      ${row && html`<button class="small" onClick=${() => editor.mend(row, edit)}>Edit it</button>`}
      <button class="small" onClick=${() => editor.document.outbox.discard(edit)}>Discard</button>
    </p>
  `;
}
