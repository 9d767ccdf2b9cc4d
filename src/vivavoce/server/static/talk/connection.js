// The live WebSocket. It keeps what it sends until that is answered, and sends it again to a
// server that has come back.

import { RATE } from "../audio/pcm.js";
import { persistently, request, sleep } from "../lib/api.js";
import { batch, signal } from "../vendor/preact.js";

/** @import {Frame} from "../audio/pcm.js" */
/** @import {Sentence} from "../lib/types.js" */
/** @typedef {{type: "talk", language: string} | {type: "end"}} Command */
/** @typedef {{message: string, code?: string}} Problem */
/** @typedef {{sentence: Sentence, passage: string, sound: Frame[]}} Reply */
/**
 * @typedef {object} Handlers
 * @property {(ready: {models: Record<string, string>, advice: string | null}) => void} onReady
 * @property {(reply: Reply) => void} onReply
 * @property {(problem: Problem) => void} onProblem with one turn; the conversation goes on
 * @property {(problem?: Problem) => void} onClose for good
 */

const HEARTBEAT_MS = 1000;
const STALLED_BEATS = 4; // without a word from the server
const DEAD_BEATS = 20;
const KEPT_SAMPLES = 120 * RATE;
const MOST_HANDSHAKES = 3; // that may fail while the server answers other requests
const POLICY_VIOLATION = 1008;
const PROBE = "/v1/models"; // Unlike /health, it needs the token.

let serial = 0;

export class Connection {
  state = signal(/** @type {"loading" | "ready" | "stalled" | "lost"} */ ("loading"));
  /** The server hears someone speak. */
  hearing = signal(false);
  /** The server takes quiet speech for other people's talk. */
  babble = signal(false);
  /** How many turns the server is working on. */
  pending = signal(0);
  partial = signal(/** @type {{text: string, language: string} | null} */ (null));

  /** @type {{data: Frame | Command, end: number}[]} `end` counts samples */
  #unanswered = [];
  #samples = 0;
  #answered = 0;
  #origin = 0; // the sample that is time 0 to this socket
  /** @type {Command} the last that is no longer kept */
  #inForce = { type: "end" };
  /** @type {Map<string, {message: object, resolve: (translated: boolean) => void}>} */
  #typed = new Map();
  /** @type {WebSocket | undefined} */
  #socket;
  #socketId = 0;
  #ready = false;
  #finishing = false;
  #closed = false;
  #missedBeats = 0;
  #handshakes = 0;
  /** @type {Reply | undefined} */
  #arriving;
  /** @type {Problem | undefined} */
  #refusal;
  #heartbeat = setInterval(() => this.#beat(), HEARTBEAT_MS);
  #query;
  #handlers;

  /**
   * @param {string} query
   * @param {Handlers} handlers
   */
  constructor(query, handlers) {
    this.#query = query;
    this.#handlers = handlers;
    this.#open();
  }

  /** @param {Frame | Command} data */
  send(data) {
    if (data instanceof Int16Array) this.#samples += data.length;
    this.#unanswered.push({ data, end: this.#samples });
    this.#transmit(data);
    if (this.#samples - this.#answered > KEPT_SAMPLES && !this.#ready) {
      this.#forget(this.#samples - KEPT_SAMPLES / 2);
      const message =
        "The server has been away for long, so only the last minute of sound is kept.";
      this.#handlers.onProblem({ message });
    }
  }

  /**
   * Sends a typed turn, and resolves to whether it was translated.
   * @param {string} text
   * @param {string} language
   * @returns {Promise<boolean>}
   */
  type(text, language) {
    const message = { type: "text", text, language, ref: String(++serial) };
    this.#transmit(message);
    return new Promise((resolve) => this.#typed.set(message.ref, { message, resolve }));
  }

  /** Ends the open turn, and closes once everything has been answered. */
  finish() {
    this.#finishing = true;
    this.send({ type: "end" });
    this.#closeIfFinished();
  }

  #open() {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/v1/live?${this.#query}`);
    this.#socket = socket;
    this.#socketId = ++serial;
    this.#missedBeats = 0;
    this.#handshakes += 1;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => (this.#handshakes = 0);
    socket.onmessage = ({ data }) => batch(() => this.#receive(data));
    socket.onclose = ({ code }) => {
      if (code === POLICY_VIOLATION) this.#close(this.#refusal);
      else if (this.#handshakes < MOST_HANDSHAKES) this.#reconnect();
      else this.#close({ message: "Talk cannot connect. A proxy must pass WebSockets on." });
    };
  }

  async #reconnect() {
    this.#hangUp();
    if (this.#refusal) this.#handlers.onProblem(this.#refusal); // It is busy.
    await sleep(this.#refusal ? 5 * HEARTBEAT_MS : HEARTBEAT_MS / 4);
    this.#refusal = undefined;
    try {
      await persistently(async () => this.#closed || this.#probe());
      if (!this.#closed) this.#open();
    } catch (error) {
      this.#close(/** @type {Error} */ (error));
    }
  }

  #probe() {
    return request(PROBE, "GET", undefined, { timeoutMs: STALLED_BEATS * HEARTBEAT_MS });
  }

  #hangUp() {
    if (this.#socket) this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket?.close();
    this.#socket = this.#arriving = undefined;
    this.#ready = false;
    batch(() => {
      this.state.value = "lost";
      this.hearing.value = false;
      this.pending.value = 0;
    });
  }

  /** @param {Problem} [problem] */
  #close(problem) {
    this.#closed = true;
    clearInterval(this.#heartbeat);
    for (const { resolve } of this.#typed.values()) resolve(false);
    batch(() => {
      this.#hangUp();
      this.#handlers.onClose(problem);
    });
  }

  #closeIfFinished() {
    const waiting = this.#answered < this.#samples || this.#typed.size || this.pending.peek();
    if (this.#finishing && !waiting) this.#close();
  }

  /** A frozen server, or a network that went away, closes no socket. */
  #beat() {
    if (!this.#socket) return;
    this.#missedBeats += 1;
    if (this.#missedBeats > DEAD_BEATS) return this.#reconnect();
    if (this.#missedBeats > STALLED_BEATS) this.state.value = "stalled";
    if (this.#ready) return this.#transmit({ type: "ping" });
    // The socket is not read while the models load.
    const loading = () => this.#socket?.readyState === WebSocket.OPEN && this.#alive();
    this.#probe().then(loading, () => {});
  }

  #alive() {
    this.#missedBeats = 0;
    this.state.value = this.#ready ? "ready" : "loading";
  }

  /** @param {Frame | object} data */
  #transmit(data) {
    if (!this.#ready) return;
    this.#socket?.send(
      data instanceof Int16Array ? /** @type {Frame} */ (data) : JSON.stringify(data),
    );
  }

  /** @param {number} until in samples */
  #forget(until) {
    const kept = this.#unanswered.findIndex(({ end }) => end > until);
    for (const { data, end } of this.#unanswered.splice(0, kept < 0 ? Infinity : kept)) {
      if (!(data instanceof Int16Array)) this.#inForce = data;
      this.#answered = end;
    }
  }

  /** @param {ArrayBuffer | string} data */
  #receive(data) {
    if (typeof data !== "string") this.#arriving?.sound.push(new Int16Array(data));
    else this.#handle(JSON.parse(data));
    this.#alive();
    this.#closeIfFinished();
  }

  /** @param {any} event */
  #handle(event) {
    if ("answered" in event) this.#forget(this.#origin + Math.round(event.answered * RATE));
    if ("ref" in event) {
      this.#typed.get(event.ref)?.resolve(event.type !== "error");
      this.#typed.delete(event.ref);
    }
    switch (event.type) {
      case "ready":
        this.#ready = true;
        this.#origin = this.#answered;
        this.partial.value = null;
        this.#transmit(this.#inForce);
        for (const { data } of this.#unanswered) this.#transmit(data);
        for (const { message } of this.#typed.values()) this.#transmit(message);
        this.#handlers.onReady(event);
        break;
      case "turn":
        if (event.state !== "done") this.hearing.value = event.state === "started";
        if (event.state !== "started") this.pending.value += event.state === "ended" ? 1 : -1;
        if (!this.hearing.value && !this.pending.value) this.partial.value = null;
        break;
      case "pong":
        this.babble.value = event.babble;
        break;
      case "partial":
        this.partial.value = event;
        break;
      case "sentence": {
        const passage = [this.#socketId, event.passage, event.sentence.source.language].join();
        this.#arriving = { sentence: event.sentence, passage, sound: [] };
        break;
      }
      case "spoken":
        this.partial.value = null;
        if (this.#arriving) this.#handlers.onReply(this.#arriving);
        break;
      case "error":
        if (this.#ready) this.#handlers.onProblem(event.error);
        else this.#refusal = event.error;
    }
  }
}
