// The state of recording one collection: the speaker, the prompt, and the take in progress.

import { Microphone } from "../audio/microphone.js";
import { peak, RATE, wav } from "../audio/pcm.js";
import { play, stopPlayback } from "../audio/playback.js";
import { ask, persistently, request, sleep } from "../lib/api.js";
import { dismiss, notify } from "../lib/notices.js";
import { server } from "../lib/server.js";
import { guardUnload, stored } from "../lib/state.js";
import { batch, computed, signal } from "../vendor/preact.js";
import { deliveryListeners, enqueue, unsent } from "./outbox.js";

/** @import {Frame} from "../audio/pcm.js" */
/** @import {Collection, Take} from "./types.js" */

const TAIL_MS = 150; // The last sound is still on its way when Stop is pressed.
const SHORTEST_S = 0.5; // A Stop that comes sooner is the second half of a double click.
const SILENT = 1e-3;
const CLIPPED = 0.99;
const NOTICE = { key: "take" };

const typedName = stored("speaker", "");
let inProgress = () => false;
guardUnload(() => inProgress());

/** @param {string} name */
const folded = (name) => name.toUpperCase().toLowerCase();

export class RecordingSession {
  collection = signal(/** @type {Collection | null} */ (null));
  /** Why the collection cannot be opened. */
  failure = signal("");
  /** The index of the prompt on screen. */
  at = signal(0);
  phase = signal(/** @type {"idle" | "starting" | "recording" | "stopping"} */ ("idle"));
  typedName = typedName;
  microphone = new Microphone({
    echoCancellation: false,
    onFrame: (frame) => this.#append(frame),
    onUnplugged: () => {
      const cut = this.#keep() ? " The take is kept up to that point." : "";
      notify(`The microphone was disconnected.${cut}`, NOTICE);
    },
  });

  #unsent = computed(() => unsent.value.filter((take) => take.collection === this.id));

  /** The prompts that each speaker has recorded. */
  speakers = computed(() => {
    /** @type {Map<string, Set<number>>} */
    const speakers = new Map();
    for (const { speaker, prompt } of [
      ...(this.collection.value?.takes ?? []),
      ...this.#unsent.value,
    ]) {
      if (speaker) speakers.set(speaker, (speakers.get(speaker) ?? new Set()).add(prompt));
    }
    return speakers;
  });

  /** The typed name, as the collection already spells it. */
  speaker = computed(() => {
    const name = typedName.value.trim().replace(/\s+/g, " ").normalize();
    const known = [...this.speakers.value.keys()];
    return known.includes(name)
      ? name
      : (known.find((one) => folded(one) === folded(name)) ?? name);
  });

  recorded = computed(() => this.speakers.value.get(this.speaker.value) ?? new Set());

  /** The next prompt that this speaker has not recorded, round to the start; -1 if there is none. */
  nextUnrecorded = computed(() => {
    const prompts = this.collection.value?.prompts ?? [];
    const open = [...prompts.keys()].filter((index) => !this.recorded.value.has(index));
    return open.find((index) => index > this.at.value) ?? open[0] ?? -1;
  });

  /** @type {Frame[]} */
  #frames = [];
  #slot = { speaker: "", prompt: 0 }; // of the take in progress
  #refreshes = 0;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    this.path = `/v1/collections/${id}`;
  }

  /** @param {AbortSignal} left */
  async visit(left) {
    const refresh = () => this.refresh();
    deliveryListeners.add(refresh);
    inProgress = () => this.phase.value !== "idle";
    left.addEventListener("abort", () => {
      deliveryListeners.delete(refresh);
      this.#keep();
      this.microphone.close();
      stopPlayback();
    });
    await this.refresh();
    this.chooseSpeaker(typedName.value);
  }

  async refresh() {
    const number = ++this.#refreshes;
    try {
      const collection = await persistently(() => ask(this.path));
      if (number === this.#refreshes || !this.collection.value) this.collection.value = collection;
    } catch (error) {
      this.failure.value = /** @type {Error} */ (error).message;
    }
  }

  /**
   * Each speaker goes on from their own place.
   * @param {string} name
   */
  chooseSpeaker(name) {
    batch(() => {
      typedName.value = name;
      const first = this.collection.value?.prompts.findIndex((_, i) => !this.recorded.value.has(i));
      this.go(Math.max(0, first ?? 0));
    });
  }

  /** @param {number} index */
  go(index) {
    stopPlayback();
    if (this.collection.value?.prompts[index] !== undefined) this.at.value = index;
  }

  /**
   * This speaker's takes of the prompt on screen.
   * @template {{speaker: string | null, prompt: number}} T
   * @param {T[]} takes
   */
  here(takes) {
    return takes.filter(
      (one) => one.speaker === this.speaker.value && one.prompt === this.at.value,
    );
  }

  async record() {
    if (this.phase.value !== "idle") return;
    dismiss(NOTICE.key);
    stopPlayback();
    this.#slot = { speaker: this.speaker.value, prompt: this.at.value };
    this.phase.value = "starting";
    try {
      await this.microphone.open();
      this.phase.value = "recording";
    } catch (error) {
      this.phase.value = "idle";
      if (/** @type {Error} */ (error).name !== "AbortError")
        notify(/** @type {Error} */ (error), NOTICE);
    }
  }

  async stop() {
    if (this.phase.value !== "recording" || this.#seconds() < SHORTEST_S) return;
    this.phase.value = "stopping";
    await sleep(TAIL_MS);
    this.#keep();
  }

  /** @param {Take} [take] by default the latest, which may not have reached the server */
  listen(take) {
    const local = take ? undefined : this.here(this.#unsent.value).at(-1);
    const id = (take ?? this.here(this.collection.value?.takes ?? [])[0])?.id;
    const path = `${this.path}/takes/${encodeURIComponent(id)}`;
    return play(
      async (signal) => local?.sound ?? (await request(path, "GET", undefined, { signal })).blob(),
    );
  }

  hearPrompt() {
    const { prompts, prompt_language, language } = /** @type {Collection} */ (
      this.collection.value
    );
    const prompt = prompts[this.at.value];
    const paired = prompt.split("*").length % 2;
    const input = paired ? prompt : prompt.replaceAll("*", "\\*");
    const body = { input, language: prompt_language ?? language, response_format: "wav" };
    return play(async (signal) => {
      const settings = { signal, timeoutMs: Infinity }; // The voice may have to be downloaded.
      return (await request("/v1/audio/speech", "POST", body, settings)).blob();
    });
  }

  /**
   * Changes takes or speakers on the server, and shows what it then has.
   * @param {string} path within the collection
   * @param {string} method
   * @param {object} [body]
   */
  async change(path, method, body) {
    try {
      await request(`${this.path}/${path}`, method, body);
    } catch (error) {
      this.refresh(); // The request may have arrived.
      throw error;
    }
    await this.refresh();
  }

  #seconds() {
    return (this.#frames.length * (this.#frames[0]?.length ?? 0)) / RATE;
  }

  /** @param {Frame} frame */
  #append(frame) {
    if (this.phase.value === "idle") return;
    this.#frames.push(frame);
    if (this.#seconds() < server.limits.take_s - 0.5) return;
    this.#keep();
    notify(`A take lasts at most ${server.limits.take_s} s. This one is kept up to there.`, NOTICE);
  }

  /** Ends any take in progress, and says whether it was kept. */
  #keep() {
    const frames = this.#frames.splice(0);
    const peaks = frames.map(peak);
    const audible = peaks.some((one) => one > SILENT);
    batch(() => {
      this.phase.value = "idle";
      if (audible) enqueue({ collection: this.id, ...this.#slot, sound: wav(frames) });
    });
    if (frames.length && !audible) {
      this.microphone.close(); // The next take may then get another, which works.
      notify("That take was silent. Check the microphone, and record it again.", NOTICE);
    } else if (peaks.filter((one) => one > CLIPPED).length > 2) {
      notify("That was too loud for the microphone. Move back a little, and redo it.", NOTICE);
    }
    return audible;
  }
}
