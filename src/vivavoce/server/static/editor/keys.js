// The keyboard's commands, and the dialog that lists them.

import { Dialog, focus } from "../lib/widgets.js";
import { html } from "../vendor/preact.js";

/** @import {Editor} from "./state.js" */

const SKIP_S = 3;
const LETTER_KEY = /^Key([A-Z])$/;

export const focusList = () => focus(".rows");

/** @type {[keys: string, does: string, run: (editor: Editor) => unknown][]} */
const COMMANDS = [
  ["ArrowDown", "Next sentence", (e) => e.move(1)],
  ["ArrowUp", "Previous sentence", (e) => e.move(-1)],
  ["Home", "First sentence", (e) => e.goTo(e.visible.value[0])],
  ["End", "Last sentence", (e) => e.goTo(e.visible.value.at(-1))],
  ["N", "Next to check", (e) => e.nextToCheck(1)],
  ["Shift+N", "Previous to check", (e) => e.nextToCheck(-1)],
  ["C", "Mark as checked", (e) => e.toggleChecked()],
  ["Enter", "Edit the translation", (e) => e.open(e.selected.value, e.mainSide)],
  ["Shift+Enter", "Edit the original", (e) => e.open(e.selected.value, "source")],
  ["Space", "Play or pause", (e) => e.player.toggle()],
  ["P", "Play the sentence", (e) => e.selected.value && e.player.playRow(e.selected.value)],
  ["D", "Switch between original and dub", (e) => e.player.switchTo()],
  ["ArrowLeft", `Back ${SKIP_S} s`, ({ player }) => player.seek(player.time.value - SKIP_S)],
  ["ArrowRight", `On ${SKIP_S} s`, ({ player }) => player.seek(player.time.value + SKIP_S)],
  ["I", "Start the sentence at the playhead", (e) => e.retime("start", e.player.sourceTime.value)],
  ["O", "End the sentence at the playhead", (e) => e.retime("end", e.player.sourceTime.value)],
  ["S", "Change the speaker", () => focus(".inspector [name=speaker]")],
  ["M", "Merge with the next sentence", (e) => e.merge()],
  ["Delete", "Delete the sentence", (e) => e.remove()],
  ["Ctrl+F", "Search", () => focus("[type=search]")],
  ["R", "Search and replace", (e) => (e.replacing.value = true) && focus("[type=search]")],
  ["Ctrl+Z", "Undo", (e) => e.step("undo")],
  ["Ctrl+Shift+Z", "Redo", (e) => e.step("redo")],
  ["?", "These keys", (e) => (e.dialog.value = "keys")],
];

const TYPING = [
  ["Enter", "Save"],
  ["Escape", "Leave it as it was"],
  ["Tab", "Save, and edit the next text"],
  ["Ctrl+I", "Stress the word, or unstress it"],
  ["Ctrl+Enter", "Split the sentence here"],
];

/**
 * Such as "Ctrl+Shift+Z". On a layout without Latin letters, a letter goes by its key's place.
 * @param {KeyboardEvent} event
 */
export function chord({ key, code, ctrlKey, metaKey, altKey, shiftKey }) {
  const letter = /^[a-z]$/i.test(key) ? key.toUpperCase() : code.match(LETTER_KEY)?.[1];
  const name = key === " " ? "Space" : /^\p{L}$/u.test(key) && letter ? letter : key;
  const shifted = shiftKey && /^\p{L}/u.test(name);
  const parts = [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shifted && "Shift", name];
  return parts.filter(Boolean).join("+");
}

/**
 * @param {Editor} editor
 * @param {KeyboardEvent} event
 */
export function onKey(editor, event) {
  const [keys, target] = [chord(event), /** @type {Element} */ (event.target)];
  const command = COMMANDS.find(([name]) => name === (keys === "Ctrl+Y" ? "Ctrl+Shift+Z" : keys));
  const typing = target.matches("textarea, select, input:not([type=range], [type=checkbox])");
  // A control keeps the keys that work it.
  const own =
    (target.matches("button, a, summary, [type=checkbox]") && /Enter|Space/.test(keys)) ||
    (target.matches("[type=range]") && /Arrow|Home|End/.test(keys));
  const elsewhere = editor.dialog.value || event.defaultPrevented;
  if (!command || elsewhere || own || (typing && keys !== "Ctrl+F")) return;
  event.preventDefault();
  command[2](editor);
}

/** @param {{onClose: () => void}} props */
export function KeysDialog({ onClose }) {
  const arrows = { Up: "↑", Down: "↓", Left: "←", Right: "→" };
  const shown = (/** @type {string} */ keys) =>
    keys.replace(/Arrow(\w+)/, (_, /** @type {keyof typeof arrows} */ name) => arrows[name]);
  const list = (/** @type {[string, string, unknown][] | string[][]} */ rows) => html`
    <dl class="keys">
      ${rows.map(([keys, does]) => html`<div><dt><kbd>${shown(keys)}</kbd></dt><dd>${does}</dd></div>`)}
    </dl>
  `;
  return html`
    <${Dialog} title="Keys" onClose=${onClose}>
      ${list(COMMANDS)}
      <h3>While typing</h3>
      ${list(TYPING)}
    <//>
  `;
}
