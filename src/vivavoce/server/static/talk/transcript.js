// The sentences of the conversation, which live in this page's memory and nowhere else.

import { flagName } from "/viewer/viewer.js";
import { notify } from "../lib/notices.js";
import { guardUnload } from "../lib/state.js";
import { download } from "../lib/widgets.js";
import { computed, signal } from "../vendor/preact.js";

/**
 * A flagged sentence is `held` until a person confirms it. One that is `requested` jumps the queue.
 * @typedef {"held" | "queued" | "requested" | "spoken"} State
 * @typedef {import("./connection.js").Reply & {key: number, state: State}} Entry
 */

let count = 0;
let saved = 0; // the last key that is in a file

export const entries = signal(/** @type {Entry[]} */ ([]));

/** Those that would overtake a held sentence of their own passage. */
export const blocked = computed(() => {
  const passages = new Set();
  return entries.value.filter(({ state, passage }) => {
    if (state === "held") passages.add(passage);
    return state === "queued" && passages.has(passage);
  });
});

export const nextToSpeak = computed(
  () =>
    entries.value.find((entry) => entry.state === "requested") ??
    entries.value.find((entry) => entry.state === "queued" && !blocked.value.includes(entry)),
);

/**
 * `meaning` is too common to stop a conversation for, so it is only shown.
 * @param {string[]} flags
 */
const needsConfirming = (flags) => flags.some((flag) => flag !== "meaning");

/** @param {import("./connection.js").Reply} reply */
export function add(reply) {
  const state = needsConfirming(reply.sentence.flags) ? "held" : "queued";
  entries.value = [...entries.value, { ...reply, key: ++count, state }];
}

/**
 * @param {Entry} entry
 * @param {State} state
 */
export function mark({ key }, state) {
  entries.value = entries.peek().map((one) => (one.key === key ? { ...one, state } : one));
}

/** @param {Entry} entry */
export function remove({ key }) {
  entries.value = entries.value.filter((one) => one.key !== key);
}

export function clear() {
  const cleared = entries.value;
  entries.value = [];
  const action = { label: "Undo", run: () => (entries.value = [...cleared, ...entries.value]) };
  notify("The conversation was cleared.", { kind: "news", key: `cleared ${count}`, action });
}

export function save() {
  const text = entries.value.map(asText).join("\n");
  const url = URL.createObjectURL(new Blob([text], { type: "text/plain;charset=utf-8" }));
  download(url, "conversation.txt");
  saved = count;
}

/** @param {Entry} entry */
function asText({ sentence: { source, target, flags }, state }) {
  const lines = [source, target].flatMap((line) => (line ? `[${line.language}] ${line.text}` : []));
  const passed = needsConfirming(flags) ? "confirmed" : "not checked";
  const verdict = state === "held" ? "NOT CONFIRMED" : passed;
  if (flags.length) lines.unshift(`[${verdict}: ${flags.map(flagName).join(", ")}]`);
  return `${lines.join("\n")}\n`;
}

guardUnload(() => entries.value.some(({ key }) => key > saved));
