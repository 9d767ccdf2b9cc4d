// Controls that the pages share.

import { languageName } from "/viewer/viewer.js";
import { html, useLayoutEffect, useRef } from "../vendor/preact.js";
import { server } from "./server.js";

/** Strokes on a 24 by 24 grid. */
const ICONS = {
  back: "M15 5l-7 7 7 7",
  captions: "M3 5h18v14H3zM7 12h3m3 0h4M7 15.5h6m3 0h1",
  check: "M5 13l4.5 4.5L19 7",
  close: "M6 6l12 12M18 6L6 18",
  download: "M12 4v11m-5-5l5 5 5-5M5 20h14",
  expand: "M4 9V4h5m6 0h5v5m0 6v5h-5m-6 0H4v-5",
  filter: "M4 6h16M7 12h10M10 18h4",
  flag: "M6 21V4h12l-3 4.5 3 4.5H6",
  keyboard: "M3 6h18v12H3zM7 10h.1M12 10h.1M17 10h.1M8 14.5h8",
  merge: "M12 3v6m-3-3l3 3 3-3M12 21v-6m-3 3l3-3 3 3M4 12h16",
  pause: "M8.5 5v14M15.5 5v14",
  people: "M12 4a4 4 0 100 8 4 4 0 000-8M4 21c0-8 16-8 16 0",
  play: "M8 5v14l11-7z",
  redo: "M15 5l5 5-5 5m5-5H9a5 5 0 000 10h3",
  refresh: "M20 4v5h-5m4.5 0A8 8 0 1020 13",
  replace: "M4 8h14m-4-4l4 4-4 4M20 16H6m4-4l-4 4 4 4",
  sliders: "M4 7h9m4 0h3M4 17h3m4 0h9M15 4v6M9 14v6",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M9 5l-5 5 5 5m-5-5h11a5 5 0 010 10h-3",
  upload: "M12 16V5m-5 5l5-5 5 5M5 20h14",
};

/** @param {{name: keyof typeof ICONS}} props */
export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${ICONS[name]} /></svg>`;

/**
 * A button that shows only an icon. Its `keys` are named in its tooltip.
 * @param {{icon: keyof typeof ICONS, label: string, keys?: string}} props
 */
export const IconButton = ({ icon, label, keys, ...rest }) => html`
  <button type="button" class="icon-button" aria-label=${label}
    title=${keys ? `${label} (${keys})` : label} ...${rest}>
    <${Icon} name=${icon} />
  </button>
`;

/**
 * @param {object} props
 * @param {string} props.value
 * @param {[value: string, label: string][]} props.options
 * @param {(value: string) => unknown} props.onChange
 */
export const Select = ({ value, options, onChange, ...rest }) => html`
  <select value=${value} onChange=${reading(onChange)} ...${rest}>
    ${options.map(([one, label]) => html`<option key=${one} value=${one}>${label}</option>`)}
  </select>
`;

/**
 * An event handler that passes on its field's value.
 * @param {(value: string) => unknown} take
 */
export const reading = (take) => (/** @type {Event} */ event) =>
  take(/** @type {HTMLInputElement} */ (event.currentTarget).value);

/**
 * Options for a `Select`, in the order of their names.
 * @param {string[]} tags
 * @returns {[string, string][]}
 */
export function languageOptions(tags) {
  /** @type {[string, string][]} */
  const options = tags.map((tag) => [tag, server.names[tag] ?? languageName(tag)]);
  return options.sort((a, b) => a[1].localeCompare(b[1]));
}

/**
 * A button that opens the file chooser.
 * @param {{onFiles: (files: File[]) => unknown, class?: string, children: unknown}} props
 */
export function FileButton({ onFiles, class: look = "", children, ...rest }) {
  const choose = (/** @type {{currentTarget: HTMLInputElement}} */ { currentTarget: input }) => {
    const files = [...(input.files ?? [])];
    input.value = ""; // so that the same file can be chosen again
    return files.length && onFiles(files);
  };
  return html`
    <label class="button chooser ${look}">
      ${children}<input type="file" onChange=${choose} ...${rest} />
    </label>
  `;
}

/**
 * A modal dialog, which is open while it is rendered.
 * @param {{title: string, onClose: () => void, children: unknown}} props
 */
export function Dialog({ title, onClose, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const node = dialog.current;
    node?.showModal();
    return () => node?.close(); // which gives the focus back
  }, []);
  return html`
    <dialog ref=${dialog} aria-label=${title} onClose=${onClose}>
      <h2>${title}</h2>
      ${children}
      <${IconButton} icon="close" label="Close" onClick=${onClose} />
    </dialog>
  `;
}

/**
 * Has the browser save a file.
 * @param {string} href
 */
export function download(href, name = "") {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

/** @param {string} selector */
export const focus = (selector) =>
  /** @type {HTMLElement} */ (document.querySelector(selector))?.focus();
