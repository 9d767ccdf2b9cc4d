// The job's formats, each made with every edit so far, and the way back for corrected ones.

import { pageTerms } from "../files/options.js";
import { ask, request } from "../lib/api.js";
import { notify } from "../lib/notices.js";
import { counted, sentenceCase } from "../lib/text.js";
import { Dialog, download, FileButton, Icon } from "../lib/widgets.js";
import { html, useSignal } from "../vendor/preact.js";

/** @type {Record<string, Record<string, string>>} */
const GROUPS = {
  Video: { video: "Dubbed video", burned: "With subtitles in the picture" },
  Sound: {
    mp3: "MP3",
    wav: "WAV",
    flac: "FLAC",
    m4a: "M4A",
    aac: "AAC",
    opus: "Opus",
    stems: "Stems",
  },
  Subtitles: { srt: "SRT", vtt: "WebVTT", ass: "ASS", ttml: "TTML" },
  "Review sheet": { xlsx: "Excel", csv: "CSV" },
  Other: { txt: "Text", html: "Report", json: "Document", TextGrid: "Praat TextGrid" },
};

/** @param {import("./types.js").Row} row */
const content = ({ speaker, source, target }) =>
  [speaker, source.text, source.start, target?.text].join("\n");

/** @param {{editor: import("./state.js").Editor, onClose: () => void}} props */
export function DownloadDialog({ editor: { document }, onClose }) {
  const { formats } = document.job.value;
  const [making, problem] = [useSignal(""), useSignal("")];
  const fetchFile = async (/** @type {string} */ format) => {
    [making.value, problem.value] = [format, ""];
    const [url, settings] = [document.url(`files/${format}`), { timeoutMs: Infinity }];
    try {
      await document.outbox.drained();
      // Only the answer to GET has a body that says why it failed.
      await request(url, "HEAD", undefined, settings).catch(() =>
        request(url, "GET", undefined, settings),
      );
      download(url);
    } catch (error) {
      problem.value = sentenceCase(pageTerms(/** @type {Error} */ (error).message));
    }
    making.value = "";
  };
  const takeIn = async (/** @type {File[]} */ [file]) => {
    const form = new FormData();
    form.append("file", file);
    onClose();
    await document.outbox.drained();
    const before = new Map(document.rows.value.map((row) => [row.id, content(row)]));
    notify(`Reading ${file.name}…`, { kind: "news", key: "review" });
    try {
      await ask(document.url("review"), "POST", form, { timeoutMs: Infinity });
    } catch (error) {
      return notify(pageTerms(/** @type {Error} */ (error).message), { key: "review" });
    }
    await document.refresh();
    const rows = document.rows.value;
    const changed = rows.filter((row) => before.get(row.id) !== content(row)).length;
    const count = changed + Math.max(0, before.size - rows.length);
    notify(`${file.name} changed ${counted(count, "sentence")}.`, { kind: "news", key: "review" });
  };
  const group = (/** @type {[string, Record<string, string>]} */ [title, labels]) => {
    const offered = Object.entries(labels).filter(([format]) => formats.includes(format));
    const choice = (/** @type {string[]} */ [format, label]) =>
      html`<button class="small" aria-busy=${making.value === format} onClick=${() => fetchFile(format)}>${label}</button>`;
    return offered.length > 0 && html`<div><dt>${title}</dt><dd>${offered.map(choice)}</dd></div>`;
  };
  return html`
    <${Dialog} title="Download" onClose=${onClose}>
      <dl class="formats">${Object.entries(GROUPS).map(group)}</dl>
      <p class=${problem.value ? "error" : "muted"} role="status">
        ${problem.value || (making.value ? "Making the file…" : "Each file has all your saved edits.")}
      </p>
      <div class="row">
        <${FileButton} class="small" onFiles=${takeIn}><${Icon} name="upload" /> Take in corrections…<//>
        <span class="muted">A review sheet or subtitles that come back corrected.</span>
      </div>
    <//>
  `;
}
