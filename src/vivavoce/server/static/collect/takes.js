// Putting takes right: moving, deleting and restoring them, and renaming speakers.

import { counted, sentenceCase } from "../lib/text.js";
import { Dialog } from "../lib/widgets.js";
import { html, useSignal } from "../vendor/preact.js";

/** @import {Props} from "./recorder.js" */
/** @import {Take} from "./types.js" */

/**
 * This speaker's takes of the prompt on screen: the one in the corpus, and the spares.
 * @param {Props} props
 */
export function Takes({ session, collection }) {
  const moving = useSignal(/** @type {Take | null} */ (null));
  const used = session.here(collection.takes);
  const takes = [...used, ...session.here(collection.spares).reverse()];
  /** @type {(take: Take, method: string, body?: object) => Promise<void>} */
  const change = (take, method, body) =>
    session.change(`takes/${encodeURIComponent(take.id)}`, method, body);
  const row = (/** @type {Take} */ take) => {
    const spare = !used.includes(take);
    const remove = () => confirm("Delete this take for good?") && change(take, "DELETE");
    return html`
      <li key=${take.id}>
        <span class="name">${spare ? "Spare take" : "Saved take"}</span>
        <button class="small" onClick=${() => session.listen(take)}>Play</button>
        ${spare && html`<button class="small" onClick=${() => change(take, "PATCH", { used: true })}>Use</button>`}
        <button class="small" onClick=${() => (moving.value = take)}>Move</button>
        <button class="small" onClick=${remove}>Delete</button>
      </li>
    `;
  };
  const dialog = (/** @type {Take} */ take) => {
    const move = (/** @type {Record<string, string>} */ { speaker, prompt }) =>
      change(take, "PATCH", { speaker, prompt: Number(prompt) - 1 });
    return html`
      <${FormDialog} title="Move this take" verb="Move" onSubmit=${move} onClose=${() => (moving.value = null)}>
        <label>To speaker <${NameInput} name="speaker" defaultValue=${take.speaker} /></label>
        <label>
          To prompt number
          <input name="prompt" type="number" min="1" max=${collection.prompts.length} required
            defaultValue=${take.prompt + 1} />
        </label>
      <//>
    `;
  };
  return html`
    <ul id="takes" class="list" inert=${session.phase.value !== "idle"}>${takes.map(row)}</ul>
    ${moving.value && dialog(moving.value)}
  `;
}

/** @param {Props} props */
export function Speakers({ session, collection }) {
  const renaming = useSignal("");
  const row = (/** @type {[string, Set<number>]} */ [speaker, prompts]) => {
    const remove = () =>
      confirm(`Delete ${counted(prompts.size, "take")} by ${speaker}, and any spares, for good?`) &&
      session.change(`speakers?${new URLSearchParams({ speaker })}`, "DELETE");
    return html`
      <li key=${speaker} aria-current=${speaker === session.speaker.value}>
        <button class="name" onClick=${() => session.chooseSpeaker(speaker)}><bdi>${speaker}</bdi></button>
        <span class="muted">${prompts.size} of ${collection.prompts.length}</span>
        <button class="small" onClick=${() => (renaming.value = speaker)}>Rename</button>
        <button class="small" onClick=${remove}>Delete</button>
      </li>
    `;
  };
  const dialog = (/** @type {string} */ speaker) => {
    const rename = async (/** @type {Record<string, string>} */ { name }) => {
      const chosen = speaker === session.speaker.value;
      await session.change("speakers", "PATCH", { speaker, name });
      if (chosen) session.chooseSpeaker(name);
    };
    return html`
      <${FormDialog} title="Rename this speaker" verb="Rename" onSubmit=${rename} onClose=${() => (renaming.value = "")}>
        <label>
          New name. Another speaker's name makes the two one.
          <${NameInput} name="name" defaultValue=${speaker} />
        </label>
      <//>
    `;
  };
  const speakers = [...session.speakers.value].sort(([a], [b]) => a.localeCompare(b));
  return html`
    ${speakers.length > 0 && html`<h3>Speakers</h3>`}
    <ul id="speakers" class="list" inert=${session.phase.value !== "idle"}>${speakers.map(row)}</ul>
    ${renaming.value && dialog(renaming.value)}
  `;
}

/** @param {object} attributes */
const NameInput = (attributes) =>
  html`<input dir="auto" maxlength="100" list="speaker-names" autocomplete="off" required ...${attributes} />`;

/**
 * It stays open, with the cause, if its request fails.
 * @param {object} props
 * @param {string} props.title
 * @param {string} props.verb
 * @param {(fields: Record<string, any>) => Promise<void>} props.onSubmit
 * @param {() => void} props.onClose
 * @param {unknown} props.children
 */
function FormDialog({ title, verb, onSubmit, onClose, children }) {
  const [busy, problem] = [useSignal(false), useSignal("")];
  const submit = (/** @type {Event & {currentTarget: HTMLFormElement}} */ event) => {
    event.preventDefault();
    busy.value = true;
    onSubmit(Object.fromEntries(new FormData(event.currentTarget))).then(onClose, (error) => {
      busy.value = false;
      problem.value = sentenceCase(error.message);
    });
  };
  return html`
    <${Dialog} title=${title} onClose=${onClose}>
      <form onSubmit=${submit}>
        <div class="fields">${children}</div>
        ${problem.value && html`<p class="error" role="alert">${problem.value}</p>`}
        <button class="primary" disabled=${busy.value}>${verb}</button>
      </form>
    <//>
  `;
}
