// The speakers' names and voices. A voice can be heard before it is chosen.

import { ask } from "../lib/api.js";
import { useVisit } from "../lib/state.js";
import { counted } from "../lib/text.js";
import { Dialog, Icon, reading, Select } from "../lib/widgets.js";
import { html, useSignal } from "../vendor/preact.js";

/** @import {Editor} from "./state.js" */

const SAMPLE_LENGTH = 60; // characters: enough to judge a voice by

/** @param {{editor: Editor, onClose: () => void}} props */
export function SpeakersDialog({ editor, onClose }) {
  const { to } = editor.document;
  const voices = useSignal(/** @type {string[]} */ ([]));
  useVisit(async () => to && (voices.value = await ask(`/v1/voices?language=${to}`)));
  return html`
    <${Dialog} title="Speakers" onClose=${onClose}>
      <ul class="speakers">
        ${editor.speakers.value.map(
          (name, index) =>
            html`<${Speaker} key=${index} ...${{ editor, name }} voices=${voices.value} />`,
        )}
      </ul>
      <p class="muted">Give two speakers the same name to make them one.</p>
    <//>
  `;
}

/** @param {{editor: Editor, name: string, voices: string[]}} props */
function Speaker({ editor, name, voices }) {
  const { document, player } = editor;
  const own = document.view.value.speakers[name]?.voice ?? "";
  const [typed, tried] = [useSignal(/** @type {string | null} */ (null)), useSignal("")];
  const loading = useSignal(false);
  const voice = tried.value || own;
  const rows = editor.rows.value.filter((row) => row.speaker === name);
  const unfit = (/** @type {(typeof rows)[number]} */ row) =>
    Math.abs((row.target?.text.length || Infinity) - SAMPLE_LENGTH);
  const sample = rows.reduce((best, row) => (unfit(row) < unfit(best) ? row : best), rows[0]);

  const change = (/** @type {object} */ body) =>
    document.send("PATCH", "speakers", { body: { speaker: name, ...body } });
  const rename = async (/** @type {string} */ text) => {
    if (text.trim()) await change({ name: text });
    typed.value = null;
  };
  const use = async () => {
    await change({ voice });
    tried.value = "";
  };
  const listen = () => {
    loading.value = true;
    return player
      .say(sample, voice === own ? undefined : voice)
      .finally(() => (loading.value = false));
  };
  const options = [...new Set([own, ...voices])].map((one) => [one, one || "Chosen automatically"]);
  return html`
    <li>
      <input aria-label="Name of ${name}" dir="auto" maxlength="100" value=${typed.value ?? name}
        onInput=${reading((text) => (typed.value = text))} onChange=${reading(rename)} />
      <span class="muted">${counted(rows.length, "sentence")}</span>
      ${
        voices.length > 0 &&
        html`<div class="row">
          <${Select} class="small" aria-label="Voice of ${name}" value=${voice} options=${options}
            onChange=${(/** @type {string} */ one) => (tried.value = one)} />
          <button class="small" disabled=${!sample.target?.text} onClick=${listen}>
            <${Icon} name="play" /> ${loading.value ? "Loading…" : "Listen"}
          </button>
          <button class="small primary" disabled=${voice === own} onClick=${use}>Use this voice</button>
        </div>`
      }
    </li>
  `;
}
