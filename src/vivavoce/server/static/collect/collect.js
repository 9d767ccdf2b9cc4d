// The Collect page: the list of collections, and the form that begins one.

import { ask, persistently, request } from "../lib/api.js";
import { dismiss, notify } from "../lib/notices.js";
import { useVisit } from "../lib/state.js";
import { counted } from "../lib/text.js";
import { FileButton, reading } from "../lib/widgets.js";
import { html, signal } from "../vendor/preact.js";
import { LanguageChoice, LanguageField } from "./language-field.js";
import { Outbox } from "./outbox.js";

/** @import {Collection} from "./types.js" */

const NOTICE = { key: "collect" };
const PROMPT_FILES = ".txt,.csv,.tsv,.xlsx,.xls,.ods";

const collections = signal(/** @type {Collection[]} */ ([]));
const name = signal("");
const prompts = signal("");
const languages = { language: new LanguageChoice(), prompt_language: new LanguageChoice() };
const creating = signal(false);

async function refresh() {
  collections.value = await persistently(() => ask("/v1/collections"));
}

/**
 * The server reads prompts, since a spreadsheet may have quoted them or added columns.
 * @param {File} file
 * @returns {Promise<string[]>}
 */
function readPrompts(file) {
  const form = new FormData();
  form.append("file", file);
  return ask("/v1/collections/prompts", "POST", form);
}

/** @param {File[]} files */
async function addPrompts([file]) {
  prompts.value = [prompts.value.trim(), ...(await readPrompts(file))].join("\n").trim();
}

/** @param {Event} event */
async function create(event) {
  event.preventDefault();
  if (creating.value) return;
  creating.value = true;
  dismiss(NOTICE.key);
  /** @type {Record<string, unknown>} */
  const plan = { name: name.value };
  try {
    for (const [field, choice] of Object.entries(languages)) {
      plan[field] = await choice.resolve().catch((error) => {
        document.getElementById(field)?.focus();
        throw error;
      });
    }
    plan.prompts = await readPrompts(new File([prompts.value], "the list"));
    const { id } = await ask("/v1/collections", "POST", plan);
    name.value = prompts.value = "";
    for (const choice of Object.values(languages)) choice.type("");
    location.hash = `collect/${id}`;
  } catch (error) {
    notify(/** @type {Error} */ (error), NOTICE);
    refresh(); // The request may have arrived.
  } finally {
    creating.value = false;
  }
}

export function CollectPage() {
  useVisit(refresh);
  return html`
    <section id="collect" aria-label="Collect recordings">
      <${Outbox} />
      <ul id="collections" class="list">${collections.value.map(CollectionRow)}</ul>
      <form id="plan" class="panel" onSubmit=${create}>
        <h2>A new collection</h2>
        <p class="muted">
          People record your prompts one by one, and the recordings become a corpus to train on.
          Prompts in another language are translated by the speaker.
        </p>
        <div class="fields wide">
          <label>
            Name
            <input dir="auto" maxlength="100" required value=${name.value}
              onInput=${reading((text) => (name.value = text))} />
          </label>
          <${LanguageField} id="language" label="Language recorded" choice=${languages.language}
            placeholder="A name, or a code such as mdw" required />
          <${LanguageField} id="prompt_language" label="Language of the prompts"
            choice=${languages.prompt_language} placeholder="The same" />
        </div>
        <label>
          Prompts, one a line
          <textarea dir="auto" rows="6" required value=${prompts.value}
            onInput=${reading((text) => (prompts.value = text))} />
        </label>
        <div class="row apart">
          <${FileButton} accept=${PROMPT_FILES} onFiles=${addPrompts}>Add from a file<//>
          <button class="primary" disabled=${creating.value}>Begin</button>
        </div>
      </form>
    </section>
  `;
}

/** @param {Collection} collection */
function CollectionRow({ id, name, language_name, prompts, takes, error }) {
  const facts = [
    language_name,
    counted(prompts.length, "prompt"),
    counted(new Set(takes.map((take) => take.speaker)).size, "speaker"),
    counted(takes.length, "take"),
  ];
  const remove = () =>
    confirm(`Delete ${name}, with all its recordings?`) &&
    request(`/v1/collections/${id}`, "DELETE").finally(refresh);
  return html`
    <li key=${id}>
      <a class="name" href="#collect/${id}"><bdi>${name}</bdi></a>
      <span class=${error ? "error" : "muted"}>${error ?? facts.join(" · ")}</span>
      <button class="small" onClick=${remove}>Delete</button>
    </li>
  `;
}
