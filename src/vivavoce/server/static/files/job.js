// One job in the report's viewer, with its sentences, stress and voices open to correction.
// @ts-nocheck

import { element, summary, unpacked, Viewer } from "/viewer/viewer.js";
import { $, ask, busy, button, download, legacyPage, mount, poll, request } from "../legacy.js";
import { playAlone, wakeSpeaker } from "../lib/sound.js";

const section = await mount("/static/files/job.html");

const AROUND_S = 0.1; // of sound that is drawn beside a sentence
const FORMATS = {
  video: "Dubbed video",
  mp3: "Sound",
  wav: "Sound",
  flac: "Sound",
  m4a: "Sound",
  aac: "Sound",
  opus: "Sound",
  srt: "Subtitles",
  vtt: "Subtitles",
  txt: "Text",
  html: "Report",
  json: "Document",
  TextGrid: "For Praat",
};
const formats = $("#download").elements.format;
const [source, target] = section.querySelectorAll("audio");
const video = $("#job video");
const viewer = new Viewer($("#sentences"), { source, target });
const typed = new WeakMap(); // what was saved for a sentence that is still shown as it was
let path; // of the job, on the server
let revision; // the one on screen

async function edit(part, changes) {
  await request(`${path}/${part}`, "PATCH", changes);
  status("Saved. Updating the files…");
}

async function correct(sentence, changes) {
  const part = `sentences/${sentence.id}`;
  wakeSpeaker();
  await edit(part, changes);
  if (!sentence.target || changes.target === "" || changes.source === "") return;
  [source, target].forEach((player) => player.pause());
  request(`${path}/${part}/speech`).then(playAlone); // The form need not wait for it.
}

function status(text) {
  Object.assign($("#job-state"), { textContent: text ?? "", hidden: !text });
}

viewer.trace = async (side, line) => {
  const [start, end] = [Math.max(0, line.start - AROUND_S), line.end + AROUND_S];
  return unpacked(await ask(`${path}/trace/${side}?start=${start}&end=${end}`), start);
};

viewer.pick = async (sentence, side, index, word) => {
  const words = sentence[side].words;
  if (!$("#stressing").checked) return viewer.play(side, words[index]);
  if (side === "source" && sentence.target) throw new Error("Stress a word of the translation.");
  const stressed = word.classList.toggle("stressed");
  await correct(sentence, { stress: { [index]: stressed } });
};

function openForm(node, sentence) {
  if (node.querySelector("form")) return;
  const before = typed.get(sentence) ?? {
    source: sentence.source.text,
    target: sentence.target?.text,
    speaker: sentence.speaker,
  };
  const field = (name, label, tag) =>
    element("label", {}, `${label} `, element(tag, { name, value: before[name], dir: "auto" }));
  const close = () => {
    form.remove();
    node.querySelector("header button").focus();
  };
  const form = element(
    "form",
    { onkeydown: (event) => void (event.key === "Escape" && close()) },
    field("source", "Original: change it to translate it again", "textarea"),
    sentence.target &&
      field("target", "Translation: put *asterisks* around stressed words", "textarea"),
    element(
      "div",
      { className: "row" },
      field("speaker", "Speaker", "input"),
      element("button", { className: "primary" }, "Save"),
      button("Cancel", close, ""),
    ),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    const changes = [...new FormData(form)].filter(([name, value]) => value !== before[name]);
    if (changes.length) {
      await correct(sentence, Object.fromEntries(changes));
      // Until the new words come, the old ones are dimmed and take no clicks.
      node.querySelectorAll(".texts, .stave").forEach((part) => (part.inert = true));
      typed.set(sentence, Object.fromEntries(new FormData(form)));
    }
    close();
  };
  node.querySelector(".texts").after(form);
  form.elements[sentence.target ? "target" : "source"].focus();
}

async function showVoices({ sentences, speakers }) {
  const language = sentences.find((sentence) => sentence.target)?.target.language;
  const voices = language ? await ask(`/v1/voices?language=${encodeURIComponent(language)}`) : [];
  const names = voices.length ? new Set(sentences.map((sentence) => sentence.speaker)) : [];
  const choices = [...names].map((speaker) => {
    const now = speakers[speaker]?.voice ?? "";
    const options = [...new Set([now, ...voices])].map((voice) => new Option(voice));
    const onchange = (event) => edit("speakers", { speaker, voice: event.target.value });
    const list = element("select", { onchange }, ...options);
    return element("label", {}, "Voice of ", element("bdi", {}, speaker), " ", list);
  });
  $("#voices").replaceChildren(...choices);
}

function showFormats(job) {
  const offered = Object.keys(FORMATS).filter((format) => job.formats.includes(format));
  const label = (format) => FORMATS[format] + (format === "video" ? "" : ` (.${format})`);
  formats.replaceChildren(...offered.map((format) => new Option(label(format), format)));
}

$("#download").onsubmit = async (event) => {
  event.preventDefault();
  status("Making the file…");
  const url = `${path}/files/${formats.value}`;
  await request(url, "HEAD")
    .catch(() => request(url)) // Only this answer has a body that says why.
    .finally(status);
  download(url);
};

async function show(job, left) {
  const view = await ask(`${path}/view`);
  if (left.aborted) return;
  if (revision === null) showFormats(job);
  section.classList.remove("loading");
  const controls = () => [...section.querySelectorAll("#voices select, .sentence header button")];
  const focus = controls().indexOf(
    document.activeElement.closest(".sentence")?.querySelector("header button") ??
      document.activeElement,
  );
  for (const [side, player] of Object.entries({ source, target })) {
    player.parentElement.hidden = !view.traces[side];
    const url = `${path}/sound/${side}?revision=${side === "target" ? job.revision : 0}`;
    if (view.traces[side] && !player.src.endsWith(url)) player.src = url;
  }
  video.hidden = !job.picture;
  if (!video.hidden && !video.src.endsWith(`${path}/sound/upload`))
    video.src = `${path}/sound/upload`;
  $("#job h2").textContent = job.name;
  $("#job .summary").textContent = summary(view.document);
  $("#job-advice").textContent = view.advice ?? "";
  viewer.show(view, (node, sentence) => {
    node.querySelector("header").append(button("Edit", () => openForm(node, sentence)));
  });
  revision = job.revision;
  await showVoices(view.document);
  controls()[focus]?.focus({ preventScroll: true });
}

// The picture follows whichever side is playing.
function follow({ target: player }) {
  if (video.hidden || (player.paused && !(source.paused && target.paused))) return;
  video.currentTime = player.currentTime;
  if (player.paused) video.pause();
  else video.play().catch(() => {});
}

for (const player of [source, target]) player.onplay = player.onseeked = player.onpause = follow;
video.ondblclick = () => video.requestFullscreen();
video.onerror = () => (video.hidden = true);

function enter(left, id) {
  [path, revision] = [`/v1/jobs/${id}`, null];
  section.classList.add("loading");
  left.onabort = () => [source, target].forEach((player) => player.pause());
  let state;
  return poll(left, async () => {
    const job = await ask(path);
    if (left.aborted) return;
    if (job.state !== state) status(busy(job) ? "Working…" : job.error);
    state = job.state;
    const undisturbed =
      revision === null || !(busy(job) || section.querySelector(".sentence form"));
    if (job.revision && job.revision !== revision && undisturbed) {
      await show(job, left);
      status(busy(job) ? "Working…" : job.error);
    }
    return busy(job);
  });
}

export const JobPage = legacyPage(section, enter);
