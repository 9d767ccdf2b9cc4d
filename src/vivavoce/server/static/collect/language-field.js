// A field that finds a language by name or code, and never guesses between two.

import { ask } from "../lib/api.js";
import { reading } from "../lib/widgets.js";
import { batch, html, signal, useId } from "../vendor/preact.js";

/** @import {LanguageMatch} from "./types.js" */

export class LanguageChoice {
  text = signal("");
  matches = signal(/** @type {LanguageMatch[]} */ ([]));
  /** The index of the match that the arrow keys have reached. */
  active = signal(-1);
  #tag = "";

  /** @param {string} text */
  async type(text) {
    this.#set(text, "");
    if (text.trim()) await this.#search().catch(() => {}); // `resolve` reports a failure.
  }

  /** @param {LanguageMatch} match */
  choose({ name, tag }) {
    this.#set(`${name} (${tag})`, tag);
  }

  /** The tag, or "" for an empty field. If the text is not just one language, it offers a choice. */
  async resolve() {
    const text = this.text.value.trim();
    if (this.#tag || !text) return this.#tag;
    const matches = await this.#search();
    const [exact, another] = matches.filter((match) => match.exact);
    if (exact && !another) {
      this.choose(exact);
      return exact.tag;
    }
    if (matches.length) throw new Error(`Which language is “${text}”? Choose it from the list.`);
    throw new Error(
      `No language is called “${text}”. Give its ISO 639-3 code, or mis if it has none.`,
    );
  }

  /**
   * @param {string} text
   * @param {string} tag
   */
  #set(text, tag) {
    this.#tag = tag;
    batch(() => {
      this.text.value = text;
      this.active.value = -1;
      if (tag || !text.trim()) this.matches.value = [];
    });
  }

  /** @returns {Promise<LanguageMatch[]>} */
  async #search() {
    const name = this.text.value;
    const matches = await ask(`/v1/collections/languages?${new URLSearchParams({ name })}`);
    if (name === this.text.value) this.matches.value = matches;
    return matches;
  }
}

/** @param {{label: string, choice: LanguageChoice}} props */
export function LanguageField({ label, choice, ...rest }) {
  const id = useId();
  const [matches, active] = [choice.matches.value, choice.active.value];
  const keyDown = (/** @type {KeyboardEvent} */ event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) choice.active.value = Math.max(0, Math.min(active + step, matches.length - 1));
    else if (event.key === "Enter" && matches[active]) choice.choose(matches[active]);
    else return;
    event.preventDefault();
  };
  const option = (/** @type {LanguageMatch} */ match, /** @type {number} */ index) => html`
    <li role="option" id="${id}-${index}" aria-selected=${index === active}
      onMouseDown=${(/** @type {Event} */ event) => event.preventDefault()} onClick=${() => choice.choose(match)}>
      ${match.name} <span class="muted">${match.tag}</span>
    </li>
  `;
  return html`
    <div class="language-field">
      <label>
        ${label}
        <input role="combobox" autocomplete="off" maxlength="100" aria-controls=${id}
          aria-expanded=${matches.length > 0} aria-activedescendant=${active < 0 ? null : `${id}-${active}`}
          value=${choice.text.value} onInput=${reading((text) => choice.type(text))} onKeyDown=${keyDown}
          ...${rest} />
      </label>
      <ul role="listbox" id=${id} aria-label="Languages" hidden=${!matches.length}>${matches.map(option)}</ul>
    </div>
  `;
}
