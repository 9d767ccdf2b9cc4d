// The editor's page: its heading, and where its parts go.

import { languageName, summary } from "/viewer/viewer.js";
import { pageTerms } from "../files/options.js";
import { ask, persistently, RequestError, reachable, request } from "../lib/api.js";
import { useVisit } from "../lib/state.js";
import { counted, sentenceCase } from "../lib/text.js";
import { Icon, IconButton, Select } from "../lib/widgets.js";
import { html, signal, useSignal } from "../vendor/preact.js";
import { isBusy } from "./document.js";
import { DownloadDialog } from "./download.js";
import { Inspector } from "./inspector.js";
import { KeysDialog, onKey } from "./keys.js";
import { SentenceList } from "./list.js";
import { OptionsDialog } from "./options.js";
import { SpeakersDialog } from "./speakers.js";
import { Stage } from "./stage.js";
import { Editor } from "./state.js";
import { Toolbar } from "./toolbar.js";

const DIALOGS = {
  speakers: SpeakersDialog,
  download: DownloadDialog,
  keys: KeysDialog,
  options: OptionsDialog,
};

const screen = matchMedia("(width < 56rem)"); // as in editor.css
const narrow = signal(screen.matches);
screen.onchange = () => (narrow.value = screen.matches);

/** @param {{id: string, part?: string}} props `part` is one of the job's target languages */
export function EditorPage({ id, part }) {
  const [editor, problem] = [useSignal(/** @type {Editor | null} */ (null)), useSignal("")];
  useVisit(async (left) => {
    try {
      const url = `/v1/jobs/${id}/view?${new URLSearchParams(part ? { to: part } : {})}`;
      const opened = new Editor(
        await persistently(() => ask(url, "GET", undefined, { signal: left })),
      );
      addEventListener("keydown", (event) => onKey(opened, event), { signal: left });
      editor.value = opened;
      await opened.connect(left);
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      problem.value = sentenceCase(pageTerms(error.message));
    }
  });
  if (problem.value) {
    return html`<section><p role="alert">${problem.value}</p><a href="#files">All files</a></section>`;
  }
  return editor.value
    ? html`<${Workspace} editor=${editor.value} />`
    : html`<section class="muted">Opening…</section>`;
}

/** @param {{editor: Editor}} props */
function Workspace({ editor }) {
  const Dialog = editor.dialog.value && DIALOGS[editor.dialog.value];
  return html`
    <section id="editor" aria-label="Editor">
      <${Heading} editor=${editor} />
      <aside>
        ${editor.player.sides.length > 0 && html`<${Stage} player=${editor.player} />`}
        ${!narrow.value && html`<${Inspector} editor=${editor} />`}
      </aside>
      <div class="sentences">
        <${Toolbar} editor=${editor} />
        <${SentenceList} editor=${editor} narrow=${narrow.value} />
      </div>
      ${Dialog && html`<${Dialog} editor=${editor} onClose=${() => (editor.dialog.value = null)} />`}
    </section>
  `;
}

/** @param {{editor: Editor}} props */
function Heading({ editor }) {
  const view = editor.document.view.value;
  const { id, name, options } = view.job;
  const targets = options.to?.split(",") ?? [];
  const show = (/** @type {keyof typeof DIALOGS} */ dialog) => () => (editor.dialog.value = dialog);
  return html`
    <header>
      <a class="icon-button button" href="#files" aria-label="All files"><${Icon} name="back" /></a>
      <div class="about">
        <h2><bdi>${name}</bdi></h2>
        <p class="summary" title=${summary(view)}>${summary({ ...view, models: {} })}</p>
      </div>
      <${SaveState} editor=${editor} />
      <div class="actions">
        ${
          targets.length > 1 &&
          html`<${Select} class="small" aria-label="Translation" value=${view.to}
            options=${targets.map((tag) => [tag, languageName(tag)])}
            onChange=${(/** @type {string} */ tag) => (location.hash = `files/${id}/${tag}`)} />`
        }
        <${IconButton} icon="undo" label="Undo" keys="Ctrl+Z" disabled=${!editor.can("undo")}
          onClick=${() => editor.step("undo")} />
        <${IconButton} icon="redo" label="Redo" keys="Ctrl+Shift+Z" disabled=${!view.redo}
          onClick=${() => editor.step("redo")} />
        <${IconButton} icon="keyboard" label="Keys" keys="?" class="icon-button wide" onClick=${show("keys")} />
        <${IconButton} icon="sliders" label="Options" onClick=${show("options")} />
        <button class="small" aria-label="Speakers" onClick=${show("speakers")}>
          <${Icon} name="people" /><span class="wide"> Speakers</span>
        </button>
        <button class="small primary" aria-label="Download" onClick=${show("download")}>
          <${Icon} name="download" /><span class="wide"> Download</span>
        </button>
      </div>
      ${view.advice && html`<p class="advice">${view.advice}</p>`}
    </header>
  `;
}

/**
 * What is saved, and whether the files have it yet.
 * @param {{editor: Editor}} props
 */
function SaveState({ editor }) {
  const { document } = editor;
  const job = document.job.value;
  const [waiting, refused] = [document.outbox.waiting.value, document.outbox.refused.value];
  const files = document.to ? "dub" : "files";
  const act = (/** @type {string} */ label, /** @type {string} */ path) => {
    const run = () => request(`/v1/jobs/${job.id}/${path}`, "POST").then(() => document.refresh());
    return html`<button class="link" onClick=${run}>${label}</button>`;
  };
  const state = (/** @type {string} */ kind, /** @type {string} */ text, action = html``) =>
    html`<p class="save-state ${kind}"><span role="status">${text}</span>${action}</p>`;

  if (waiting.length && !reachable.value) {
    return state("bad", `${counted(waiting.length, "edit")} not saved yet. Trying again…`);
  }
  if (refused.length) {
    const row = editor.rows.value.find(({ id }) => refused.some((edit) => edit.id === id));
    const show = () => {
      editor.filter.clear();
      editor.goTo(row);
    };
    const action = row && html`<button class="link" onClick=${show}>Show</button>`;
    return state("bad", `${counted(refused.length, "edit")} not saved.`, action);
  }
  if (waiting.length) return state("busy", "Saving…");
  if (editor.field.value?.typed != null) return state("busy", "Typing. Enter saves.");
  if (isBusy(job)) {
    if (!reachable.value) return state("bad", `Saved, but not yet in the ${files}.`);
    const share = job.progress ? ` ${Math.round(100 * job.progress)}%` : "";
    return state("busy", `Saved. Updating the ${files}…${share}`, act("Stop", "cancel"));
  }
  if (job.state === "done") return state("good", "Saved");
  const why = job.error ? `: ${pageTerms(job.error)}` : "";
  return state("bad", `Saved, but not yet in the ${files}${why}.`, act("Update", "resume"));
}
