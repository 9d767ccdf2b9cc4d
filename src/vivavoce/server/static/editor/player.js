// Plays the original or the dub. Each has its own clock, and a switch keeps the place in the talk.

import { SIDES, timed } from "/viewer/viewer.js";
import { request } from "../lib/api.js";
import { notify } from "../lib/notices.js";
import { computed, effect, signal, untracked } from "../vendor/preact.js";

/** @import {Side} from "../lib/types.js" */
/** @import {Row} from "./types.js" */

const RETRY_MS = 1000;

export class Player {
  playing = signal(false);
  time = signal(0); // on the clock of the side that is heard
  duration = signal(0);
  rate = signal(1);
  /** Where it stops, if it plays only a part. */
  until = signal(/** @type {number | null} */ (null));

  /** @type {Partial<Record<Side, HTMLAudioElement>>} */
  #sounds = {};
  /** @type {HTMLAudioElement | null} a newer dub, which takes over between two sentences */
  #next = null;
  #preview = new Audio();
  #previewing = new AbortController();
  #frame = 0;

  /** @param {import("./document.js").RemoteDocument} document */
  constructor(document) {
    this.document = document;
    const { recording, options } = document.job.peek();
    this.sides = SIDES.filter((side) => (side === "source" ? recording : document.to));
    this.side = signal(this.sides.at(-1) ?? "source");
    /** The time in the recording at which the dub begins. */
    this.origin = options.start ?? 0;
    this.time.value = this.side.value === "source" ? this.origin : 0;
    /** The last sentence that has begun. */
    this.row = computed(() => this.#rowAt(this.time.value, this.side.value));
    this.sourceTime = computed(() => this.#converted(this.time.value, this.side.value, "source"));
  }

  /** @param {AbortSignal} left */
  connect(left) {
    for (const side of this.sides) this.#sounds[side] = this.#load(side, left);
    const first = this.document.view.peek().job.revision;
    const revision = computed(() => this.document.view.value.job.revision);
    const stops = [
      effect(() => {
        if (revision.value === first || !this.sides.includes("target")) return;
        untracked(() => (this.#next = this.#load("target", left)));
      }),
      effect(() => {
        const rate = this.rate.value;
        for (const sound of Object.values(this.#sounds)) sound.playbackRate = rate;
      }),
    ];
    left.addEventListener("abort", () => {
      this.pause();
      for (const stop of stops) stop();
      for (const sound of [...Object.values(this.#sounds), this.#next]) unload(sound);
    });
  }

  toggle() {
    this.until.value = null;
    if (this.playing.value) return this.pause();
    if (this.#sound?.ended) this.seek(0);
    this.#play();
  }

  pause() {
    this.#previewing.abort();
    this.#preview.pause();
    this.#sound?.pause();
    this.playing.value = false;
    this.#tick();
  }

  /** @param {number} seconds */
  seek(seconds) {
    this.until.value = null;
    this.time.value = Math.max(0, Math.min(seconds, this.duration.value || Infinity));
    if (this.#sound) this.#sound.currentTime = this.time.value;
  }

  /** @param {Row} row */
  seekTo(row) {
    const start = this.#startOf(row, this.side.value);
    if (start !== null) this.seek(start + 0.001); // Browsers round a time down.
  }

  /** @param {Side} [side] by default the other */
  switchTo(side = this.side.value === "source" ? "target" : "source") {
    if (side === this.side.value || !this.sides.includes(side)) return;
    const time = this.#converted(this.time.value, this.side.value, side);
    this.#sound?.pause();
    this.side.value = side;
    this.duration.value = this.#sound?.duration || 0;
    this.seek(time);
    if (this.playing.value) this.#play();
  }

  /**
   * Plays a sentence or a word, and stops.
   * @param {Side} side
   * @param {{start: number | null, end: number | null} | null | undefined} part
   */
  playPart(side, part) {
    if (!timed(part) || !this.sides.includes(side)) return;
    this.pause();
    this.switchTo(side);
    this.seek(part.start + 0.001);
    this.until.value = part.end;
    this.#play();
  }

  /**
   * Plays a sentence as it now stands, though the dub may not have it yet.
   * One that the dub does not say is heard in the original.
   * @param {Row} row
   */
  playRow(row, side = this.side.value) {
    if (row.silent || !row.target?.text) side = "source";
    const fresh = side === "target" && !(this.document.rendered.value && timed(row.target));
    return fresh ? this.say(row) : this.playPart(side, row[side]);
  }

  /**
   * Has the server say a sentence's translation.
   * @param {Row} row
   * @param {string} [voice] to try
   */
  async say(row, voice) {
    this.pause();
    const { signal } = (this.#previewing = new AbortController());
    await this.document.outbox.drained();
    const url = this.document.url(`sentences/${row.id}/speech`, voice ? { voice } : {});
    const response = await request(url, "GET", undefined, { signal, timeoutMs: Infinity });
    const blob = await response.blob();
    URL.revokeObjectURL(this.#preview.src);
    this.#preview.src = URL.createObjectURL(blob);
    await this.#preview.play();
  }

  get #sound() {
    return this.#sounds[this.side.peek()];
  }

  #play() {
    if (!this.#sound) return;
    this.#previewing.abort();
    this.#preview.pause();
    this.playing.value = true;
    this.#sound.play().catch(({ name }) => name === "NotAllowedError" && this.pause());
    this.#tick();
  }

  /**
   * @param {Side} side
   * @param {AbortSignal} left
   */
  #load(side, left) {
    const { revision } = this.document.view.peek().job;
    const sound = new Audio(this.document.url(`sound/${side}`, { revision }));
    const heard = () => sound === this.#sound;
    sound.preload = "metadata";
    sound.ontimeupdate = () => this.#tick(); // A hidden tab gets no frames.
    sound.onloadedmetadata = () => {
      if (heard()) this.#resume(sound);
      this.#tick();
    };
    // The keyboard's media keys, and the end of the sound.
    sound.onplay = sound.onpause = () => {
      if (heard() && !sound.error) this.playing.value = !sound.paused;
      this.#tick();
    };
    sound.onerror = () => {
      if (heard() && this.playing.peek() && sound.error?.code === MediaError.MEDIA_ERR_DECODE) {
        this.pause();
        notify("The browser could not play the sound. Is a loudspeaker connected?");
      }
      // Mostly the server has restarted, or has replaced the file.
      setTimeout(() => left.aborted || sound.load(), RETRY_MS);
    };
    return sound;
  }

  /** @param {HTMLAudioElement} sound */
  #resume(sound) {
    this.duration.value = sound.duration;
    sound.currentTime = this.time.peek();
    sound.playbackRate = this.rate.peek();
    if (this.playing.peek()) sound.play().catch(() => {});
  }

  #tick() {
    cancelAnimationFrame(this.#frame);
    const [sound, before] = [this.#sound, this.row.peek()];
    if (sound?.readyState && !sound.error) this.time.value = sound.currentTime;
    const [time, row] = [this.time.peek(), this.row.peek()];
    const between = row !== before || time >= (row?.target?.end ?? 0);
    const undisturbed = between || !this.playing.peek() || this.side.peek() === "source";
    if (this.#next?.readyState && undisturbed) {
      const old = this.#sounds.target;
      [this.#sounds.target, this.#next] = [this.#next, null];
      if (this.#sound && this.#sound !== sound) this.#resume(this.#sound);
      this.#sounds.target.playbackRate = this.rate.peek();
      unload(old);
    }
    if (!this.playing.peek()) return;
    if (time >= (this.until.peek() ?? Infinity) - 0.01) return this.pause();
    this.#frame = requestAnimationFrame(() => this.#tick());
  }

  /**
   * A sentence that is not in the dub yet is taken to lie where its original does.
   * @param {Row} row
   * @param {Side} side
   */
  #startOf(row, side) {
    return row[side]?.start ?? (row.source.start === null ? null : row.source.start - this.origin);
  }

  /**
   * @param {number} time
   * @param {Side} side
   */
  #rowAt(time, side) {
    return this.document.rows.value.findLast(
      (row) => (this.#startOf(row, side) ?? Infinity) <= time,
    );
  }

  /**
   * A dub at the voice's own pace drifts, so there the place is found within its sentence.
   * @param {number} time
   * @param {Side} from
   * @param {Side} to
   */
  #converted(time, from, to) {
    if (from === to) return time;
    const row = this.document.view.value.synced ? undefined : this.#rowAt(time, from);
    const [here, there] = [row?.[from], row?.[to]];
    if (!timed(here) || !timed(there)) return time + (to === "source" ? this.origin : -this.origin);
    const share = Math.min(1, (time - here.start) / (here.end - here.start || 1));
    return there.start + share * (there.end - there.start);
  }
}

/**
 * Frees its connection, of which a browser gives a site only six.
 * @param {HTMLAudioElement | null | undefined} sound
 */
function unload(sound) {
  if (!sound) return;
  sound.onerror = sound.onpause = null;
  sound.removeAttribute("src");
  sound.load();
}
