// Which sentences the list shows.

import { plain } from "../lib/marks.js";
import { computed, signal } from "../vendor/preact.js";

/** @import {Row} from "./types.js" */

const DOUBTFUL = 0.4; // the confidence below which a sentence is to be checked
const LETTER = "[\\p{L}\\p{N}_]";

/** @param {Row} row */
export const isDoubtful = (row) => row.confidence < DOUBTFUL && !row.written;

/** @param {Row} row */
export const needsCheck = (row) =>
  !row.checked && (row.flags.length > 0 || row.note !== null || isDoubtful(row));

export class Filter {
  query = signal("");
  matchCase = signal(false);
  wholeWords = signal(false);
  /** "all", "check", "written", or a flag */
  kind = signal("all");
  speaker = signal("");
  below = signal(Infinity); // a confidence

  pattern = computed(() => {
    const literal = this.query.value
      .trim()
      .normalize()
      .replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    const source = this.wholeWords.value ? `(?<!${LETTER})${literal}(?!${LETTER})` : literal;
    return literal ? new RegExp(source, this.matchCase.value ? "gu" : "giu") : null;
  });

  active = computed(
    () =>
      this.pattern.value !== null ||
      this.kind.value !== "all" ||
      this.speaker.value !== "" ||
      this.below.value !== Infinity,
  );

  /** @param {Row} row */
  admits(row) {
    const kind = this.kind.value;
    const kinds = { all: true, check: needsCheck(row), written: row.written };
    return (
      (kinds[/** @type {keyof typeof kinds} */ (kind)] ?? row.flags.includes(kind)) &&
      [row.speaker, ""].includes(this.speaker.value) &&
      row.confidence < this.below.value &&
      (!this.pattern.value || this.count(row, ["source", "target"]) > 0)
    );
  }

  /**
   * The number of matches.
   * @param {Row} row
   * @param {import("../lib/types.js").Side[]} sides
   */
  count(row, sides) {
    const pattern = this.pattern.value;
    const texts = sides.map((side) => plain(row[side]?.text ?? ""));
    return pattern ? texts.flatMap((text) => text.match(pattern) ?? []).length : 0;
  }

  copy() {
    const other = new Filter();
    const names = /** @type {const} */ ([
      "query",
      "matchCase",
      "wholeWords",
      "kind",
      "speaker",
      "below",
    ]);
    for (const name of names) other[name].value = this[name].value;
    return other;
  }

  clear() {
    this.query.value = this.speaker.value = "";
    this.kind.value = "all";
    this.below.value = Infinity;
  }
}
