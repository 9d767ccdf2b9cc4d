// The Talk page's state: who may speak, what is sent to the server, and when its voice is played.

import { Microphone } from "../audio/microphone.js";
import { wav } from "../audio/pcm.js";
import { audioContext, play, stopPlayback } from "../audio/playback.js";
import { sleep } from "../lib/api.js";
import { dismiss, notify } from "../lib/notices.js";
import { server } from "../lib/server.js";
import { stored } from "../lib/state.js";
import { batch, computed, effect, signal } from "../vendor/preact.js";
import { Connection } from "./connection.js";
import { add, mark, nextToSpeak } from "./transcript.js";

const REVERBERATION_MS = 300; // how long a room may carry the voice after it has stopped
const TAIL_MS = 150; // People let go of a button just before they finish.
const RESUMING_MS = 250; // A turn may end sooner than a pause between two sentences does.
const NOTICE = { key: "talk" };

const first = server.language ?? (server.to === "fr" ? "en" : "fr");
const second = [server.to, "en", ...server.targets].find((tag) => tag && tag !== first) ?? "en";

export const sides = stored(
  "sides",
  { languages: [first, second], bothWays: true },
  ({ languages }) => server.sources.includes(languages[0]) && server.targets.includes(languages[1]),
);
export const headphones = stored("headphones", false);
export const handsFree = signal(false);
export const typed = signal({ text: "", side: 0 });
export const sending = signal(false);
export const models = signal("");
export const advice = signal("");

/** The buttons that are down, the latest last. `by` is the finger or key. */
const presses = signal(/** @type {{side: number, by: string}[]} */ ([]));
export const heldSide = computed(() => presses.value.at(-1)?.side);

/** All that are open. Those for earlier languages only finish their turns. */
const connections = signal(/** @type {Connection[]} */ ([]));
/** @type {Connection | undefined} */
let current;
const visible = signal(false);
const voicePlaying = signal(false);

export const partial = computed(
  () => connections.value.findLast((c) => c.partial.value)?.partial.value,
);
const hearing = computed(() => connections.value.some((one) => one.hearing.value));

export const microphone = new Microphone({
  echoCancellation: true,
  onFrame(frame) {
    const deaf = voicePlaying.value && heldSide.value === undefined && !headphones.value;
    if (!deaf) current?.send(frame);
  },
  onUnplugged() {
    stopListening();
    notify("The microphone was disconnected.", NOTICE);
  },
});

/** The first that holds is shown. */
export const status = computed(() => {
  const states = connections.value.map((one) => one.state.value);
  const listening = microphone.state.value === "open";
  const kept = listening ? " What you say is kept." : "";
  const babble = heldSide.value === undefined && connections.value.some((one) => one.babble.value);
  /** @type {[boolean, string][]} */
  const statuses = [
    [states.includes("lost"), `Reconnecting…${kept}`],
    [states.includes("stalled"), `The server is not answering.${kept}`],
    [microphone.state.value === "opening", "Opening the microphone…"],
    [states.includes("loading"), `Loading the models…${kept}`],
    [voicePlaying.value, "Speaking"],
    [hearing.value, "Hearing"],
    [sending.value || connections.value.some((one) => one.pending.value), "Translating"],
    [listening && babble, "Listening, but others are talking. Speak up, or hold a button."],
    [listening, "Listening"],
  ];
  const troubled = states.includes("lost") || states.includes("stalled");
  return { text: statuses.find(([holds]) => holds)?.[1] ?? "Ready", troubled };
});

/**
 * A button goes down. It takes over from any other at once.
 * @param {number} side
 * @param {string} by
 */
export function press(side, by) {
  dismiss(NOTICE.key);
  if (!headphones.value) stopPlayback();
  setPresses([...presses.value.filter((one) => one.by !== by), { side, by }]);
}

/** @param {string} [by] without it, every button is let go */
export async function release(by) {
  const released = presses.value.filter((one) => (by ?? one.by) === one.by);
  if (!released.length) return;
  await sleep(TAIL_MS);
  setPresses(presses.value.filter((one) => !released.includes(one)));
}

export function toggleHandsFree() {
  dismiss(NOTICE.key);
  handsFree.value = !handsFree.value;
  if (heldSide.value === undefined) updateListening();
}

/**
 * Turns that are under way finish in the languages that they began in.
 * @param {Partial<typeof sides.value>} change
 */
export function changeSides(change) {
  finishConnection();
  batch(() => {
    sides.value = { ...sides.value, ...change };
    presses.value = [];
    models.value = advice.value = "";
  });
  updateListening();
}

/** The text stays in its field until it has been translated. */
export async function sendTyped() {
  const { text, side } = typed.value;
  if (sending.value || !text.trim()) return;
  dismiss(NOTICE.key);
  audioContext();
  sending.value = true;
  const translated = await connection().type(text, sides.value.languages[side]);
  batch(() => {
    sending.value = false;
    const now = typed.value.text;
    if (translated && now.startsWith(text)) {
      typed.value = { ...typed.value, text: now.slice(text.length).trimStart() };
    }
  });
}

/** @param {AbortSignal} left */
export function visit(left) {
  visible.value = true;
  addEventListener("blur", () => release(), { signal: left });
  left.addEventListener("abort", () => {
    visible.value = false;
    stopListening();
    finishConnection();
    if (voicePlaying.value) stopPlayback();
  });
}

/** @param {typeof presses.value} now */
function setPresses(now) {
  const before = heldSide.value;
  presses.value = now;
  if (heldSide.value !== before) updateListening();
}

function stopListening() {
  batch(() => {
    presses.value = [];
    handsFree.value = false;
  });
  updateListening();
}

/** Tells the server whose turn it is, and keeps the microphone open only while it is needed. */
function updateListening() {
  const side = heldSide.value;
  if (side === undefined) current?.send({ type: "end" });
  else connection().send({ type: "talk", language: sides.value.languages[side] });
  if (side === undefined && !handsFree.value) return microphone.close();
  connection();
  microphone.open().catch((error) => {
    if (error.name === "AbortError") return;
    stopListening();
    notify(error, NOTICE);
  });
}

function connection() {
  if (current) return current;
  const { languages, bothWays } = sides.value;
  const query = bothWays ? `between=${languages}` : `from=${languages[0]}&to=${languages[1]}`;
  /** @type {Connection} */
  const opened = new Connection(query, {
    onReply: add,
    onProblem: (problem) => notify(problem, { key: problem.code === "busy" ? "busy" : NOTICE.key }),
    onReady(ready) {
      dismiss("busy");
      if (opened !== current) return;
      const names = Object.values(ready.models).flatMap((route) => route.split(" + "));
      models.value = [...new Set(names)].join(" · ");
      advice.value = ready.advice ?? "";
    },
    onClose(problem) {
      connections.value = connections.value.filter((one) => one !== opened);
      if (problem) notify(problem, NOTICE);
      if (opened !== current) return;
      current = undefined;
      if (problem?.code === "one_way") changeSides({ bothWays: false });
      else stopListening();
    },
  });
  connections.value = [...connections.value, opened];
  return (current = opened);
}

function finishConnection() {
  const finished = current;
  current = undefined;
  finished?.finish();
}

/** @param {import("./transcript.js").Entry} entry */
async function speak(entry) {
  mark(entry, "spoken");
  if (!entry.sound.length) return;
  voicePlaying.value = true;
  try {
    await play(() => wav(entry.sound));
    await sleep(REVERBERATION_MS);
  } finally {
    voicePlaying.value = false;
  }
}

/** Someone speaks, or has only just stopped and may go on. */
const floorTaken = signal(false);
effect(() => {
  if (hearing.value) {
    floorTaken.value = true;
    return;
  }
  const timer = setTimeout(() => (floorTaken.value = false), handsFree.value ? RESUMING_MS : 0);
  return () => clearTimeout(timer);
});

// Over a loudspeaker, the voice waits for people to finish.
effect(() => {
  const yielding = !headphones.value && (floorTaken.value || heldSide.value !== undefined);
  if (visible.value && !yielding && !voicePlaying.value && nextToSpeak.value) {
    speak(nextToSpeak.value);
  }
});
