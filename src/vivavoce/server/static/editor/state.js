// The editor's state, and all that a person can do to it. The view only reads it.

import { plain, withStressToggled } from "../lib/marks.js";
import { notify } from "../lib/notices.js";
import { counted } from "../lib/text.js";
import { batch, computed, effect, signal, untracked } from "../vendor/preact.js";
import { RemoteDocument } from "./document.js";
import { Filter, needsCheck } from "./filter.js";
import { Player } from "./player.js";

/** @import {Side, Word} from "../lib/types.js" */
/** @import {Edit, Field, Row, View} from "./types.js" */

const LOOKING_MS = 4000; // after a person scrolls, the list does not follow the sound

export class Editor {
  filter = new Filter();
  field = signal(/** @type {Field | null} */ (null));
  dialog = signal(/** @type {"speakers" | "download" | "keys" | "options" | null} */ (null));
  replacing = signal(false);
  #scrolledAt = -Infinity;
  /** A sentence that has been edited stays in the list until another is chosen. */
  #pinned = signal(/** @type {number | null} */ (null));

  /** @param {View} view */
  constructor(view) {
    this.document = new RemoteDocument(view);
    this.player = new Player(this.document);
    this.rows = this.document.rows;
    /** The side that is being worked on: the translation, or a transcript's only one. */
    this.mainSide = /** @type {Side} */ (view.to ? "target" : "source");
    this.selectedId = signal(view.sentences[0]?.id);
    this.selected = computed(() => this.rows.value.find(({ id }) => id === this.selectedId.value));
    this.numbers = computed(() => new Map(this.rows.value.map(({ id }, index) => [id, index + 1])));
    this.speakers = computed(() => [...new Set(this.rows.value.map((row) => row.speaker))]);
    this.toCheck = computed(() => this.rows.value.filter(needsCheck));
    /** Refused texts whose sentence has been deleted or merged since. */
    this.orphans = computed(() =>
      this.document.outbox.refused.value.filter(({ id }) => !this.numbers.value.has(id ?? 0)),
    );
    this.visible = computed(() =>
      this.rows.value.filter((row) => row.id === this.#pinned.value || this.filter.admits(row)),
    );
  }

  /** @param {AbortSignal} left */
  connect(left) {
    this.player.connect(left);
    const sounding = computed(() => this.player.row.value?.id);
    const stops = [
      effect(() => {
        const id = sounding.value;
        untracked(() => this.#follows() && id !== undefined && this.#select(id));
      }),
      effect(() => {
        // Another tab may remove the sentence that is being typed in. The text is then refused.
        const id = this.field.value?.id;
        if (id !== undefined && !this.numbers.value.has(id)) untracked(() => this.commit());
      }),
      effect(() => {
        this.filter.pattern.value;
        this.filter.kind.value;
        this.#pinned.value = null;
      }),
    ];
    addEventListener("pagehide", () => this.commit(), { signal: left });
    left.addEventListener("abort", () => {
      this.commit();
      for (const stop of stops) stop();
    });
    return this.document.watch(left);
  }

  scrolled() {
    this.#scrolledAt = performance.now();
  }

  /** @param {Row | undefined} row */
  goTo(row) {
    if (!row) return;
    this.player.seekTo(row);
    this.#select(row.id);
  }

  /** @param {1 | -1} direction */
  move(direction) {
    this.goTo(this.#neighbour(this.visible.value, direction));
  }

  /** @param {1 | -1} direction */
  nextToCheck(direction) {
    const all = this.toCheck.value;
    const row = this.#neighbour(all, direction) ?? all.at(direction > 0 ? 0 : -1);
    if (!row) return notify("No sentence is left to check.", { kind: "news" });
    if (!this.filter.admits(row)) this.filter.clear();
    this.goTo(row);
  }

  toggleChecked() {
    const row = this.selected.value;
    if (!row) return;
    this.#pinned.value = row.id;
    this.document.correct(row.id, { checked: !row.checked });
  }

  /**
   * Opens a text for typing.
   * @param {Row | undefined} row
   * @param {Side} side
   * @param {Partial<Field>} [rest]
   */
  open(row, side, rest) {
    if (!row) return;
    if (!row[side]) side = "source"; // Speech that was not understood has no translation yet.
    batch(() => {
      this.commit();
      if (!this.player.playing.value && row.id !== this.selectedId.value) this.player.seekTo(row);
      this.#select(row.id);
      this.#pinned.value = row.id;
      this.field.value = { id: row.id, side, typed: null, ...rest };
    });
  }

  /**
   * Opens the text after the open one, or the one before it. Returns whether there is one.
   * @param {1 | -1} direction
   */
  openNext(direction) {
    const forward = direction > 0;
    const second = this.selected.value?.target ? "target" : "source";
    const [first, last] = forward ? ["source", second] : [this.mainSide, "source"];
    const leaving = this.field.value?.side === last;
    const side = /** @type {Side} */ (leaving ? first : last);
    const row = leaving ? this.#neighbour(this.visible.value, direction) : this.selected.value;
    this.open(row, side);
    return row !== undefined;
  }

  /** @param {string} typed */
  type(typed) {
    if (this.field.value) this.field.value = { ...this.field.value, typed };
  }

  /** Saves the open text if it was changed, and closes it. */
  commit() {
    const field = this.field.peek();
    if (!field) return;
    const text = field.typed?.replace(/[^\S\u00a0\u202f]+/g, " ").trim();
    const before = this.rows.peek().find(({ id }) => id === field.id)?.[field.side]?.text;
    batch(() => {
      this.field.value = null;
      if (text === undefined) return;
      for (const edit of this.refusedOf(field.id)) {
        if (edit.shown?.[field.side] !== undefined) this.document.outbox.discard(edit);
      }
      if (text !== before) this.document.correct(field.id, { [field.side]: text });
    });
  }

  /** @param {number} id */
  refusedOf(id) {
    return this.document.outbox.refused.value.filter((edit) => edit.id === id);
  }

  /**
   * Opens a refused text again.
   * @param {Row} row
   * @param {Edit} edit
   */
  mend(row, { shown }) {
    const side = shown?.target === undefined ? "source" : "target";
    this.open(row, side, { typed: shown?.[side] });
  }

  /**
   * @param {Row} row
   * @param {Word[]} words of its main side
   * @param {number} index
   */
  toggleStress(row, words, index) {
    const before = row[this.mainSide]?.text ?? "";
    let [from, to] = [0, 0];
    for (const { text } of words.slice(0, index + 1)) {
      from = plain(before).indexOf(text, to);
      if (from < 0) return; // The text has changed since these words were drawn.
      to = from + text.length;
    }
    this.document.correct(row.id, { [this.mainSide]: withStressToggled(before, from, to) });
  }

  /** @param {string} after the open text, up to where it is to be split */
  async split(after) {
    const field = this.field.value;
    if (!field) return;
    this.commit();
    const body = { after, side: field.side };
    await this.document.send("POST", `sentences/${field.id}/split`, { body, locks: [field.id] });
  }

  merge() {
    const [row, next] = [this.selected.value, this.#neighbour(this.rows.value, 1)];
    if (!row || !next) return;
    return this.document.send("POST", `sentences/${row.id}/merge`, { locks: [row.id, next.id] });
  }

  retranslate() {
    const id = this.selected.value?.target && this.selectedId.value;
    return id && this.document.send("POST", `sentences/${id}/translate`, { locks: [id] });
  }

  remove() {
    const id = this.selected.value?.id;
    if (id === undefined) return;
    const next = this.#neighbour(this.visible.value, 1) ?? this.#neighbour(this.visible.value, -1);
    const number = this.numbers.value.get(id);
    if (next) this.#select(next.id);
    this.document.send("DELETE", `sentences/${id}`, { id, shown: null });
    notify(`Sentence ${number} was deleted. Undo brings it back.`, {
      kind: "news",
      key: "deleted",
    });
  }

  /**
   * @param {"start" | "end"} edge
   * @param {number} seconds
   */
  retime(edge, seconds) {
    const row = this.selected.value;
    return row && this.document.correct(row.id, { [edge]: Math.round(seconds * 1000) / 1000 });
  }

  /**
   * Replaces what the search finds in the sentences that the filters show.
   * @param {string} replacement
   * @param {Side[]} sides
   * @param {number} [only] the id of one of them
   */
  async replace(replacement, sides, only) {
    const filter = this.filter.copy();
    await this.document.outbox.drained(); // An earlier edit may move words to another sentence.
    const rows = this.rows.value.filter((row) => (only ?? row.id) === row.id && filter.admits(row));
    const count = rows.reduce((sum, row) => sum + filter.count(row, sides), 0);
    const sentences = rows.map((row) => row.id);
    const how = { match_case: filter.matchCase.value, whole_words: filter.wholeWords.value };
    const body = { find: filter.query.value, replacement, sides, sentences, ...how };
    if (count && (await this.document.send("POST", "replace", { body, locks: sentences }))) {
      notify(`${counted(count, "replacement")} made.`, { kind: "news", key: "replaced" });
    }
  }

  /** @param {"undo" | "redo"} step */
  can(step) {
    return this.document.view.value[step] !== null || this.document.outbox.waiting.value.length > 0;
  }

  /** @param {"undo" | "redo"} step */
  async step(step) {
    this.commit();
    if (!this.can(step) || !(await this.document.send("POST", step, { locks: "all" }))) return;
    const touched = this.document.view.value[step === "undo" ? "redo" : "undo"];
    const row = this.rows.value.find(({ id }) => touched?.includes(id));
    if (row && !this.field.value) this.#select(row.id);
  }

  /** @param {number} id */
  #select(id) {
    if (id !== this.selectedId.value) this.#pinned.value = null;
    this.selectedId.value = id;
  }

  /** Whether the list may move to the sentence that is heard. */
  #follows() {
    const busy = this.field.value || document.activeElement?.closest(".inspector");
    const looking = performance.now() - this.#scrolledAt < LOOKING_MS;
    return this.player.until.value === null && !busy && !looking;
  }

  /**
   * The one of these that comes next after the selected sentence, or last before it.
   * @param {Row[]} rows
   * @param {1 | -1} direction
   */
  #neighbour(rows, direction) {
    const number = (/** @type {number} */ id) => this.numbers.value.get(id) ?? 0;
    const here = number(this.selectedId.value);
    if (direction > 0) return rows.find(({ id }) => number(id) > here);
    return rows.findLast(({ id }) => number(id) < here);
  }
}
