// The Files page: a form that takes uploads, and the list of jobs.

import { languageName } from "/viewer/viewer.js";
import { isBusy } from "../editor/document.js";
import { poll } from "../lib/api.js";
import { server } from "../lib/server.js";
import { useVisit } from "../lib/state.js";
import { sentenceCase } from "../lib/text.js";
import {
  Dialog,
  FileButton,
  Icon,
  IconButton,
  languageOptions,
  reading,
  Select,
} from "../lib/widgets.js";
import { html, useSignal } from "../vendor/preact.js";
import { ATTACHMENTS, OPTIONS, pageTerms } from "./options.js";
import * as state from "./state.js";

/** @import {Job} from "../lib/types.js" */

const STATES = {
  queued: "Waiting",
  running: "Working",
  done: "Ready",
  cancelled: "Cancelled",
  failed: "Failed",
};

export function FilesPage() {
  const over = useSignal(false);
  useVisit((left) => {
    // The whole window takes a drop, or a near miss would make the browser open the file.
    const drag = (/** @type {DragEvent} */ event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      over.value = event.type === "dragover";
      if (event.type === "drop") state.take([...event.dataTransfer.files]);
    };
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
      addEventListener(type, drag, { signal: left });
    }
    return poll(left, async () => {
      await state.refresh();
      return state.jobs.value?.some(isBusy);
    });
  });
  return html`
    <section id="files" aria-label="Files">
      <div class="panel">
        <${Options} />
        <div id="drop" class=${over.value ? "over" : ""}>
          <strong>Drop recordings, videos or subtitles here</strong>
          <${FileButton} class="primary" multiple onFiles=${state.take}>
            <${Icon} name="upload" /> Choose files
          <//>
          <span class="muted">To go on with a document, give its .json together with its recording.</span>
        </div>
      </div>
      <ul class="jobs">
        ${state.uploads.value.map((upload) => html`<${UploadRow} key=${upload.key} upload=${upload} />`)}
        ${state.jobs.value?.map((job) => html`<${JobRow} key=${job.id} job=${job} />`)}
      </ul>
    </section>
  `;
}

function Options() {
  const { language, chosen, attached } = state;
  const [first, ...rest] = Object.keys(OPTIONS).filter(
    (name) => name in server.options && state.applies(OPTIONS[name]),
  );
  const files = Object.keys(ATTACHMENTS).filter(
    (name) => server.attachments.includes(name) && state.applies(ATTACHMENTS[name]),
  );
  const changed =
    rest.filter((name) => chosen.value[name]).length +
    files.filter((name) => attached.value[name]).length;
  // A server that was given a language takes "any" to mean that one.
  const any = server.language ? [] : [["", "Any language"]];
  return html`
    <div class="fields">
      <label>From
        <${Select} value=${language.value} options=${[...any, ...languageOptions(server.sources)]}
          onChange=${(/** @type {string} */ tag) => (language.value = tag)} />
      </label>
      <${Targets} />
      <${Option} name=${first} />
    </div>
    <details>
      <summary>More options${changed > 0 && ` (${changed} set)`}</summary>
      <div class="options">${rest.map((name) => html`<${Option} key=${name} name=${name} />`)}</div>
      <ul class="options">${files.map((name) => html`<${Attachment} key=${name} name=${name} />`)}</ul>
    </details>
  `;
}

function Targets() {
  const { targets } = state;
  const [first = "", ...more] = targets.value;
  const set = (/** @type {string[]} */ tags) => (targets.value = tags[0] ? [...new Set(tags)] : []);
  const unused = languageOptions(server.targets.filter((tag) => !targets.value.includes(tag)));
  return html`
    <div class="targets">
      <label>Into
        <${Select} value=${first} options=${[["", "A transcript only"], ...languageOptions(server.targets)]}
          onChange=${(/** @type {string} */ tag) => set([tag, ...more])} />
      </label>
      ${more.map(
        (tag) => html`
          <button class="small" aria-label="Remove ${languageName(tag)}"
            onClick=${() => set(targets.value.filter((other) => other !== tag))}>
            ${languageName(tag)} <${Icon} name="close" />
          </button>
        `,
      )}
      ${
        first &&
        html`<${Select} class="small" aria-label="Add a language" value="" options=${[["", "+ Add a language"], ...unused]}
          onChange=${(/** @type {string} */ tag) => set([...targets.value, tag])} />`
      }
    </div>
  `;
}

/** @param {{name: string}} props */
function Option({ name }) {
  const set = (/** @type {string} */ value) =>
    (state.chosen.value = { ...state.chosen.value, [name]: value });
  return html`<${OptionField} name=${name} value=${state.chosen.value[name]} onChange=${set} />`;
}

/** @param {{name: string, value?: string, file?: string, onChange: (value: string) => unknown}} props */
export function OptionField({ name, value, file, onChange }) {
  const { label, choices, kind, hint } = OPTIONS[name];
  const { usual, values = [] } = server.options[name];
  const options = values.map((one) => [
    one,
    choices?.[one] ?? one.replace(/./, (c) => c.toUpperCase()),
  ]);
  if (file) options.unshift([file, file]);
  if (usual === null) options.unshift(["", "As the server was started"]);
  return html`
    <label>${label}
      ${
        choices
          ? html`<${Select} value=${value || (usual ?? "")} options=${options} onChange=${onChange} />`
          : html`<input type=${kind === "number" ? "number" : "text"} value=${value ?? ""} dir="auto"
              placeholder=${typeof usual === "number" ? usual : hint} onInput=${reading(onChange)} />`
      }
    </label>
  `;
}

/** @param {{name: string}} props */
function Attachment({ name }) {
  const { attached } = state;
  const [{ label, hint }, file] = [ATTACHMENTS[name], attached.value[name]];
  const set = (/** @type {File[]} */ [file]) =>
    (attached.value = { ...attached.value, [name]: file });
  return html`
    <li class="attachment">
      <${FileButton} class="small" aria-label=${label} onFiles=${set}>${label}…<//>
      ${
        file
          ? html`<span><bdi>${file.name}</bdi><${IconButton} icon="close" label="Remove ${file.name}" onClick=${() => set([])} /></span>`
          : html`<span class="muted">${hint}</span>`
      }
    </li>
  `;
}

/** @param {{upload: import("./state.js").Upload}} props */
function UploadRow({ upload }) {
  const { name, share, error } = upload;
  return html`
    <li>
      <div>
        <bdi class="name">${name}</bdi>
        ${error ? html`<p class="error" role="alert">${error}</p>` : html`<p class="muted">Sending</p>`}
      </div>
      ${!error && html`<progress aria-label="Upload" value=${share} />`}
      <button class="small" onClick=${() => state.dismiss(upload)}>${error ? "Dismiss" : "Cancel"}</button>
    </li>
  `;
}

/** @param {{job: Job}} props */
function JobRow({ job }) {
  const deleting = useSignal(false);
  const into = job.options.to?.split(",").map(languageName).join(", ");
  const begun = new Date(Number.parseInt(job.id.slice(0, 12), 16));
  const facts = [
    STATES[job.state],
    into ? `Into ${into}` : "Transcript",
    begun.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
  ];
  const name = html`<bdi>${job.name}</bdi>`;
  const [action, label] = /** @type {["cancel" | "resume", string]} */ (
    isBusy(job) ? ["cancel", "Cancel"] : ["resume", "Resume"]
  );
  const close = () => (deleting.value = false);
  const remove = () => state.act(job, "delete").finally(close);
  return html`
    <li>
      <div>
        ${job.revision ? html`<a class="name" href="#files/${job.id}">${name}</a>` : html`<span class="name">${name}</span>`}
        <p class="muted">${facts.join(" · ")}</p>
        ${job.error && html`<p class="error">${sentenceCase(pageTerms(job.error))}</p>`}
      </div>
      ${job.state === "running" && html`<progress key=${job.progress === null} aria-label="Progress" ...${job.progress !== null && { value: job.progress }} />`}
      ${job.state !== "done" && html`<button class="small" onClick=${() => state.act(job, action)}>${label}</button>`}
      <${IconButton} icon="trash" label="Delete" onClick=${() => (deleting.value = true)} />
      ${
        deleting.value &&
        html`<${Dialog} title="Delete this job?" onClose=${close}>
          <p>${name} will be deleted, with its edits and files. That cannot be undone.</p>
          <div class="row">
            <button onClick=${close}>Keep it</button>
            <button class="primary" onClick=${remove}>Delete it</button>
          </div>
        <//>`
      }
    </li>
  `;
}
