// Messages above the page. A problem stays until it is dismissed or its page is left; news fades.

import { html, signal } from "../vendor/preact.js";
import { sentenceCase } from "./text.js";
import { IconButton } from "./widgets.js";

const NEWS_MS = 8000;

/**
 * @typedef {object} Notice
 * @property {string} key a notice replaces an earlier one with the same key
 * @property {string} text
 * @property {"problem" | "news"} kind
 * @property {{label: string, run: () => unknown}} [action] such as Undo
 */

const notices = signal(/** @type {Notice[]} */ ([]));

/**
 * @param {string | {message: string}} message
 * @param {Partial<Omit<Notice, "text">>} [settings]
 */
export function notify(message, settings = {}) {
  const text = sentenceCase(typeof message === "string" ? message : message.message);
  /** @type {Notice} */
  const notice = { key: text, text, kind: "problem", ...settings };
  notices.value = [...notices.peek().filter(({ key }) => key !== notice.key), notice];
  if (notice.kind === "news") {
    setTimeout(() => notices.value.includes(notice) && dismiss(notice.key), NEWS_MS);
  }
}

/** @param {string} key */
export function dismiss(key) {
  notices.value = notices.peek().filter((notice) => notice.key !== key);
}

/** A page's problems do not follow a person to the next page. */
export function dismissProblems() {
  notices.value = notices.peek().filter(({ kind }) => kind !== "problem");
}

export function Notices() {
  return html`<div class="notices">${notices.value.map(NoticeView)}</div>`;
}

/** @param {Notice} notice */
function NoticeView({ key, text, kind, action }) {
  const act = () => {
    dismiss(key);
    return action?.run();
  };
  return html`
    <div key=${key} class="notice ${kind}" role=${kind === "problem" ? "alert" : "status"}>
      <span>${text}</span>
      ${action && html`<button class="small" onClick=${act}>${action.label}</button>`}
      <${IconButton} icon="close" label="Dismiss" onClick=${() => dismiss(key)} />
    </div>
  `;
}
