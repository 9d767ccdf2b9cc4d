// A sentence's start and end: two handles on the sound around it, and two fields.

import { clock, outline } from "/viewer/viewer.js";
import { notify } from "../lib/notices.js";
import { seconds } from "../lib/text.js";
import { html, useSignal } from "../vendor/preact.js";

/** @import {Editor} from "./state.js" */
/** @typedef {"start" | "end"} Edge */

export const AROUND_S = 1.5;
const HEIGHT = 44;
const NUDGE_S = 0.05;
/** @type {[Edge, string][]} */
const EDGES = [
  ["start", "Start"],
  ["end", "End"],
];

/** @param {number} time */
function precisely(time) {
  const hundredths = Math.round(100 * time);
  return `${clock(hundredths / 100)}.${`${hundredths % 100}`.padStart(2, "0")}`;
}

/** @param {{editor: Editor, line: Record<Edge, number>, trace?: import("../lib/types.js").Trace}} props */
export function Timing({ editor, line, trace }) {
  const dragged = useSignal(/** @type {Partial<Record<Edge, number>> | null} */ (null));
  const { start, end } = { ...line, ...dragged.value };
  const from = trace?.start ?? Math.max(0, line.start - AROUND_S);
  const span = Math.max(line.end + AROUND_S, from + 1) - from;
  const share = (/** @type {number} */ time) => (time - from) / span;
  const box = (/** @type {number} */ left, /** @type {number} */ right) =>
    `left: ${100 * share(left)}%; width: ${(100 * (right - left)) / span}%`;
  const neighbours = editor.rows.value.flatMap(({ id, source }) =>
    id !== editor.selectedId.value && (source.end ?? 0) > from && (source.start ?? 0) < from + span
      ? html`<div class="neighbour" style=${box(source.start ?? 0, source.end ?? 0)} />`
      : [],
  );

  /** @param {PointerEvent} event */
  const timeAt = ({ currentTarget, clientX }) => {
    const strip = /** @type {Element} */ (/** @type {Element} */ (currentTarget).closest(".strip"));
    const { left, width } = strip.getBoundingClientRect();
    return from + span * Math.max(0, Math.min(1, (clientX - left) / width));
  };
  const handle = (/** @type {[Edge, string]} */ [edge, label]) => {
    const handlers = {
      onPointerDown(/** @type {PointerEvent} */ event) {
        /** @type {Element} */ (event.currentTarget).setPointerCapture(event.pointerId);
        dragged.value = {};
      },
      onPointerMove: (/** @type {PointerEvent} */ event) =>
        dragged.value && (dragged.value = { [edge]: timeAt(event) }),
      onPointerUp() {
        const time = dragged.value?.[edge];
        if (time !== undefined) editor.retime(edge, time);
      },
      onLostPointerCapture: () => (dragged.value = null),
    };
    const left = `left: ${100 * share({ start, end }[edge])}%`;
    return html`<div class="handle ${edge}" title="Drag the ${label.toLowerCase()}" style=${left} ...${handlers} />`;
  };
  const field = (/** @type {[Edge, string]} */ [edge, label]) => {
    const onChange = (/** @type {{target: HTMLInputElement}} */ { target }) => {
      const time = seconds(target.value);
      if (time !== null) return editor.retime(edge, time);
      notify("A time is written as seconds, or as minutes and seconds: 1:05.20.");
      target.value = precisely(line[edge]);
    };
    const onKeyDown = (/** @type {KeyboardEvent} */ event) => {
      const step = { ArrowUp: NUDGE_S, ArrowDown: -NUDGE_S }[event.key];
      if (!step) return;
      event.preventDefault();
      editor.retime(edge, Math.max(0, line[edge] + step));
    };
    return html`
      <label>${label} <${TimeInput} text=${precisely({ start, end }[edge])} ...${{ onChange, onKeyDown }} /></label>
    `;
  };
  const points = trace && outline(trace.level, (i) => (1000 * i * trace.step_s) / span, HEIGHT);
  return html`
    <div class="timing source">
      <div class="strip">
        ${neighbours}
        <div class="extent" style=${box(start, end)} />
        <svg viewBox="0 0 1000 ${HEIGHT}" preserveAspectRatio="none" aria-hidden="true">
          <polygon class="wave" points=${points} />
        </svg>
        <${Playhead} editor=${editor} share=${share} />
        ${EDGES.map(handle)}
      </div>
      <div class="row apart">${EDGES.map(field)}</div>
    </div>
  `;
}

/**
 * What is being typed stays while the page is drawn again.
 * @param {{text: string}} props
 */
function TimeInput({ text, ...rest }) {
  const typed = useSignal(/** @type {{over: string, text: string} | null} */ (null));
  const onInput = (/** @type {{target: HTMLInputElement}} */ { target }) =>
    (typed.value = { over: text, text: target.value });
  return html`
    <input class="small" value=${typed.value?.over === text ? typed.value.text : text}
      onInput=${onInput} onBlur=${() => (typed.value = null)} ...${rest} />
  `;
}

/** @param {{editor: Editor, share: (time: number) => number}} props */
const Playhead = ({ editor, share }) =>
  html`<div class="playhead" style="left: ${100 * share(editor.player.sourceTime.value)}%" />`;
