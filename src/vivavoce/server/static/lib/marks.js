// Text in which *asterisks* mark stress, and \* is an asterisk.

import { html } from "../vendor/preact.js";

/** @typedef {{letter: string, stressed: boolean, at: number}} Letter `at` is its place among the marks */

/** @param {string} marked */
export function letters(marked) {
  /** @type {Letter[]} */
  const found = [];
  let stressed = false;
  for (const { 0: token, index: at } of marked.matchAll(/\\\\(?=\\*\*)|\\\*|./gs)) {
    const alone = /^\s\*\s$/.test(marked.slice(at - 1, at + 2));
    if (token === "*" && !alone) stressed = !stressed;
    else found.push({ letter: token.slice(-1), stressed, at });
  }
  return found;
}

/** @param {string} marked */
export const plain = (marked) =>
  marked.includes("*")
    ? letters(marked)
        .map(({ letter }) => letter)
        .join("")
    : marked;

/**
 * The text with the letters from one place of its plain form to another stressed, or no longer.
 * @param {string} marked
 * @param {number} from
 * @param {number} to
 */
export function withStressToggled(marked, from, to) {
  const all = letters(marked);
  const worded = (/** @type {Letter} */ { letter }) => !/[\s\p{P}]/u.test(letter);
  const span = all.slice(from, to);
  const chosen = span.slice(span.findIndex(worded), span.findLastIndex(worded) + 1);
  const stressed = !chosen.some((one) => one.stressed);
  for (const one of chosen) one.stressed = stressed;
  all.forEach((one, i) => {
    if (one.letter === " ") one.stressed = all[i - 1]?.stressed && all[i + 1]?.stressed;
  });
  const mark = (/** @type {number} */ i) =>
    !all[i]?.stressed === !all[i - 1]?.stressed ? "" : "*";
  return (
    all.map(({ letter }, i) => mark(i) + letter.replace("*", "\\*")).join("") + mark(all.length)
  );
}

/**
 * Marked text as it reads, with the matches of a search shown.
 * @param {{text: string, found?: RegExp | null}} props
 */
export function Marked({ text, found }) {
  if (!found && !text.includes("*")) return text;
  const all = letters(text).map((one) => ({ ...one, hit: false }));
  for (const { 0: match, index } of found ? plain(text).matchAll(found) : []) {
    for (const one of all.slice(index, index + match.length)) one.hit = true;
  }
  /** @type {typeof all} */
  const runs = [];
  for (const one of all) {
    const last = runs.at(-1);
    if (last?.stressed === one.stressed && last.hit === one.hit) last.letter += one.letter;
    else runs.push(one);
  }
  return runs.map(({ letter: run, stressed, hit }) => {
    const shown = hit ? html`<span class="hit">${run}</span>` : run;
    return stressed ? html`<mark>${shown}</mark>` : shown;
  });
}
