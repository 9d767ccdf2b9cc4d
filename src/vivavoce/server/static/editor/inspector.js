// The selected sentence: its waveforms and words, its times, its speaker, and what can be done to it.

import { SIDES, Stave, timed, unpacked } from "/viewer/viewer.js";
import { ask, persistently, RequestError, sleep } from "../lib/api.js";
import { stored, useVisit } from "../lib/state.js";
import { Icon, IconButton, reading } from "../lib/widgets.js";
import { html, useEffect, useMemo, useRef, useSignal, useSignalEffect } from "../vendor/preact.js";
import { chord, focusList } from "./keys.js";
import { AROUND_S, Timing } from "./timing.js";

/** @import {Sentence, Side, Trace} from "../lib/types.js" */
/** @import {Editor} from "./state.js" */
/** @typedef {{sentence: Sentence, traces: Partial<Record<Side, Trace>>}} Detail */

const SETTLE_MS = 60; // Nothing is fetched for the sentences that a held key passes.

const stressing = stored("stressing", false);

/** @param {{editor: Editor}} props */
export function Inspector({ editor }) {
  const [row, view] = [editor.selected.value, editor.document.view.value];
  const detail = useSignal(/** @type {Detail | null} */ (null));
  const saved = view.sentences.find(({ id }) => id === row?.id);
  useVisit(
    async (left) => {
      await sleep(SETTLE_MS);
      try {
        if (saved) detail.value = await persistently(() => load(editor, saved.id, left));
      } catch (error) {
        if (!(error instanceof RequestError && error.status === 404)) throw error; // It was deleted.
      }
    },
    [saved, view.job.revision],
  );
  if (!row) return null;

  const current = detail.value?.sentence.id === row.id ? detail.value : null;
  const setSpeaker = (/** @type {string} */ name) =>
    name.trim() &&
    name !== row.speaker &&
    editor.document.correct(row.id, { speaker: name.trim() });
  const onSpeakerKey = (/** @type {KeyboardEvent} */ event) => {
    const input = /** @type {HTMLInputElement} */ (event.currentTarget);
    if (chord(event) === "Escape") input.value = row.speaker;
    if (!["Enter", "Escape"].includes(chord(event)) || event.isComposing) return;
    event.preventDefault();
    focusList();
  };
  return html`
    <div class="inspector" role="group" aria-label="Selected sentence">
      <header>
        <h3>Sentence ${editor.numbers.value.get(row.id)}</h3>
        <input key="${row.id} ${row.speaker}" name="speaker" class="small" list="speaker-names"
          aria-label="Speaker" title="Speaker (S)" dir="auto" maxlength="100" autocomplete="off"
          defaultValue=${row.speaker} onChange=${reading(setSpeaker)} onKeyDown=${onSpeakerKey}
          onFocus=${(/** @type {{target: HTMLInputElement}} */ { target }) => target.select()} />
        <datalist id="speaker-names">${editor.speakers.value.map((n) => html`<option value=${n} />`)}</datalist>
        <span class="actions">
          <${IconButton} icon="check" label="Mark as checked" keys="C" aria-pressed=${row.checked}
            onClick=${() => editor.toggleChecked()} />
          ${row.target && html`<${IconButton} icon="refresh" label="Translate again" onClick=${() => editor.retranslate()} />`}
          <${IconButton} icon="merge" label="Merge with the next" keys="M"
            disabled=${row === editor.rows.value.at(-1)} onClick=${() => editor.merge()} />
          <${IconButton} icon="trash" label="Delete the sentence" keys="Delete" onClick=${() => editor.remove()} />
        </span>
      </header>
      <${Words} editor=${editor} detail=${detail.value} stale=${!current} />
      <div class="row">
        ${editor.player.sides.map(
          (side) => html`
            <button class="small ${side}" disabled=${side === "target" && (row.silent || !row.target?.text)}
              onClick=${() => editor.player.playRow(row, side)}>
              <${Icon} name="play" /> ${side === "source" ? "Hear original" : "Hear dub"}
            </button>
          `,
        )}
        <label class="check">
          <input type="checkbox" checked=${stressing.value} onChange=${() => (stressing.value = !stressing.value)} />
          A click stresses a word
        </label>
      </div>
      ${timed(row.source) && html`<${Timing} key=${row.id} editor=${editor} line=${row.source} trace=${current?.traces.source} />`}
    </div>
  `;
}

/**
 * @param {Editor} editor
 * @param {number} id
 * @param {AbortSignal} signal
 * @returns {Promise<Detail>}
 */
async function load({ document, player }, id, signal) {
  const get = (/** @type {string} */ url) => ask(url, "GET", undefined, { signal });
  /** @type {Sentence} */
  const sentence = await get(document.url(`sentences/${id}`));
  const traces = SIDES.map(async (side) => {
    const line = sentence[side];
    if (!timed(line) || !player.sides.includes(side)) return [side, undefined];
    const [start, end] = [Math.max(0, line.start - AROUND_S), line.end + AROUND_S];
    return [side, unpacked(await get(document.url(`trace/${side}`, { start, end })), start)];
  });
  return { sentence, traces: Object.fromEntries(await Promise.all(traces)) };
}

/**
 * The report's picture of a sentence. The last one stays until the next has come.
 * @param {{editor: Editor, detail: Detail | null, stale: boolean}} props
 */
function Words({ editor, detail, stale }) {
  const { player } = editor;
  const holder = useRef(/** @type {HTMLElement | null} */ (null));
  const stave = useMemo(() => new Stave(() => {}), []);
  stave.pick = (side, index) => {
    const [words, row] = [detail?.sentence[side]?.words ?? [], editor.selected.value];
    if (stale || !row) return;
    if (stressing.value && side === editor.mainSide) editor.toggleStress(row, words, index);
    else player.playPart(side, words[index]);
  };
  useEffect(() => {
    holder.current?.append(stave.node);
    const observer = new ResizeObserver(() => requestAnimationFrame(() => stave.draw()));
    observer.observe(stave.node);
    return () => observer.disconnect();
  }, []);
  useEffect(() => {
    if (!detail) return;
    stave.show(detail.sentence, detail.traces, editor.document.view.peek().rtl);
    stave.draw();
  }, [detail]);
  useSignalEffect(() =>
    stave.point(player.side.value, player.playing.value ? player.time.value : null),
  );
  return html`<div ref=${holder} class="picture ${stale ? "stale" : ""}" />`;
}
