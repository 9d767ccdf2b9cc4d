// The job's formats, each made with every edit so far.

import { pageTerms } from "../files/options.js";
import { request } from "../lib/api.js";
import { sentenceCase } from "../lib/text.js";
import { Dialog, download } from "../lib/widgets.js";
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
    <//>
  `;
}
