// Where a page's state meets the browser: storage, and the length of a visit.

import { effect, signal, useEffect } from "../vendor/preact.js";

/**
 * A signal that is kept across visits. A kept value that is no longer `valid` is ignored.
 * @template T
 * @param {string} name
 * @param {T} usual
 * @param {(value: T) => boolean} [valid]
 */
export function stored(name, usual, valid = () => true) {
  const key = `vivavoce.${name}`;
  const kept = JSON.parse(localStorage.getItem(key) ?? "null");
  const state = signal(/** @type {T} */ (kept !== null && valid(kept) ? kept : usual));
  effect(() => {
    if (state.value === usual) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(state.value));
  });
  return state;
}

/**
 * Runs `begin` when a component appears, with a signal that aborts when it goes.
 * @param {(left: AbortSignal) => unknown} begin
 * @param {unknown[]} [inputs] it begins again when one of these changes
 */
export function useVisit(begin, inputs = []) {
  useEffect(() => {
    const visit = new AbortController();
    begin(visit.signal);
    return () => visit.abort();
  }, inputs);
}

/**
 * Has the browser ask before it closes the page, while there is something to lose.
 * @param {() => boolean} unsaved
 */
export function guardUnload(unsaved) {
  addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());
}
