// The options that can still be changed once a file has been translated.

import { OptionField } from "../files/files.js";
import { OPTIONS } from "../files/options.js";
import { server } from "../lib/server.js";
import { Dialog } from "../lib/widgets.js";
import { html, useSignal } from "../vendor/preact.js";

/** @param {{editor: import("./state.js").Editor, onClose: () => void}} props */
export function OptionsDialog({ editor: { document }, onClose }) {
  const { id, options, attachments } = document.job.value;
  const changes = useSignal(/** @type {Record<string, string>} */ ({}));
  const names = Object.keys(OPTIONS).filter(
    (name) => server.options[name]?.changeable && (document.to || !OPTIONS[name].dubbing),
  );
  const field = (/** @type {string} */ name) => {
    const set = (/** @type {string} */ value) =>
      (changes.value = { ...changes.value, [name]: value });
    const file = attachments[name]?.split("/").at(-1);
    const value = changes.value[name] ?? file ?? `${options[name] ?? ""}`;
    return html`<${OptionField} ...${{ name, value, file }} onChange=${set} />`;
  };
  const apply = (/** @type {Event} */ event) => {
    event.preventDefault();
    const changed = Object.entries(changes.value).filter(
      ([name, value]) => !attachments[name]?.endsWith(`/${value}`),
    );
    const body = Object.fromEntries(changed.map(([name, value]) => [name, value || null]));
    document.outbox.send({ method: "PATCH", path: `/v1/jobs/${id}`, body });
    onClose();
  };
  return html`
    <${Dialog} title="Options" onClose=${onClose}>
      <form onSubmit=${apply}>
        <div class="options">${names.map(field)}</div>
        <button class="primary" disabled=${!Object.keys(changes.value).length}>Apply</button>
      </form>
    <//>
  `;
}
