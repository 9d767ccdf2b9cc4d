// The microphone, and a meter of its level.

import { html, signal } from "../vendor/preact.js";
import { peak } from "./pcm.js";
import { audioContext } from "./playback.js";

/** @import {Frame} from "./pcm.js" */

const METER_DB = 60;
const BUTTERWORTH_Q_DB = [-5.72, -3.01, 5.72]; // of the sixth order

/** @type {Record<string, string>} */
const CAUSES = {
  NotAllowedError: "The microphone is blocked. Allow it in the browser's settings for this site.",
  NotFoundError: "There is no microphone. Connect one, and try again.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};

/** @type {Promise<void> | undefined} */
let worklet;

export class Microphone {
  state = signal(/** @type {"closed" | "opening" | "open"} */ ("closed"));
  /** From 0 to 1, in decibels. */
  level = signal(0);
  #session = new AbortController();
  #opened = Promise.resolve();
  /** @type {AudioWorkletNode | undefined} */
  #capture;
  #settings;

  /**
   * @param {object} settings
   * @param {boolean} settings.echoCancellation
   * @param {(frame: Frame) => void} settings.onFrame
   * @param {() => void} settings.onUnplugged it is closed by then, and can be opened again
   */
  constructor(settings) {
    this.#settings = settings;
  }

  /** Rejects with the cause in plain words, or with an AbortError if it is closed meanwhile. */
  open() {
    if (this.state.peek() === "closed") {
      const { signal: closed } = (this.#session = new AbortController());
      this.state.value = "opening";
      this.#opened = this.#connect(closed).catch((error) => {
        if (!closed.aborted) this.close();
        if (error === closed.reason) throw error;
        throw new Error(CAUSES[error.name] ?? `The microphone cannot be used: ${error.message}`);
      });
    }
    return this.#opened;
  }

  close() {
    this.#session.abort();
    this.state.value = "closed";
    this.level.value = 0;
  }

  /** @param {AbortSignal} closed */
  async #connect(closed) {
    if (!navigator.mediaDevices) throw new Error("browsers give it only to HTTPS and localhost");
    const context = audioContext();
    await (worklet ??= context.audioWorklet.addModule("/static/audio/capture.js").catch(() => {
      worklet = undefined;
      throw new Error("the server cannot be reached");
    }));
    // Automatic gain and noise suppression would flatten the stress that is to be heard.
    const { echoCancellation, onUnplugged } = this.#settings;
    const audio = { echoCancellation, autoGainControl: false, noiseSuppression: false };
    const stream = await navigator.mediaDevices.getUserMedia({ audio });
    const [track] = stream.getAudioTracks();
    if (closed.aborted) track.stop();
    closed.throwIfAborted();

    const capture = (this.#capture ??= new AudioWorkletNode(context, "capture", {
      numberOfOutputs: 0,
      channelCount: 1,
      channelCountMode: "explicit",
    }));
    const filters = BUTTERWORTH_Q_DB.map(
      (Q) => new BiquadFilterNode(context, { frequency: 7e3, Q }),
    );
    /** @type {AudioNode[]} */
    const nodes = [context.createMediaStreamSource(stream), ...filters];
    nodes.forEach((node, index) => node.connect(nodes[index + 1] ?? capture));
    capture.port.onmessage = ({ data }) => closed.aborted || this.#take(data);
    closed.onabort = () => {
      track.stop();
      for (const node of nodes) node.disconnect();
    };
    track.onended = () => {
      this.close();
      onUnplugged();
    };
    this.state.value = "open";
  }

  /** @param {Frame} frame */
  #take(frame) {
    const level = 1 + (20 * Math.log10(peak(frame))) / METER_DB;
    this.level.value = Math.max(0, level, this.level.peek() - 0.03);
    this.#settings.onFrame(frame);
  }
}

/** @param {{of: Microphone}} props */
export const LevelMeter = ({ of }) =>
  html`<meter aria-label="Microphone level" high="0.95" value=${of.level.value} />`;
