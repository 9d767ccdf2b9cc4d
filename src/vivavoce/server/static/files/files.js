// Uploads, and the list of jobs.
// @ts-nocheck

import { element, languageName } from "/viewer/viewer.js";
import {
  $,
  ask,
  busy,
  button,
  languageOptions,
  legacyPage,
  mount,
  notify,
  poll,
  remember,
  request,
  server,
} from "../legacy.js";

const section = await mount("/static/files/files.html");

const STATES = { queued: "Waiting", running: "Working", done: "Ready", cancelled: "Cancelled" };
const form = $("#upload");
const rows = new Map(); // each job's element, by its id

function upload(file, media) {
  const body = new FormData(form);
  body.append("file", file);
  if (media) body.append("media", media);
  if (file.size + (media?.size ?? 0) > server.limits.upload_mb * 1e6) {
    return notify(`${file.name} is over the limit of ${server.limits.upload_mb} MB.`);
  }
  const sending = new XMLHttpRequest(); // fetch cannot tell how much it has sent
  const bar = element("progress", { "aria-label": "Upload" });
  const name = element("span", { className: "name", dir: "auto" }, file.name);
  const cancel = button("Cancel", () => sending.abort());
  const row = element("li", {}, name, bar, cancel);
  $("#uploads").append(row);
  sending.responseType = "json";
  sending.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  sending.onerror = () => notify(`${file.name} could not be sent.`);
  sending.onload = () => sending.response?.error && notify(sending.response.error);
  sending.onloadend = () => refresh().finally(() => row.remove());
  sending.open("POST", "/v1/jobs");
  sending.send(body);
}

/** A document and one other file are a pair; otherwise each file is a job. */
function take([...files]) {
  const others = files.filter((file) => !/\.json$/i.test(file.name));
  if (files.length !== 2 || others.length !== 1) return files.forEach((file) => upload(file));
  const document = files.find((file) => file !== others[0]);
  upload(document, others[0]);
}

function fill(row, job) {
  const path = `/v1/jobs/${job.id}`;
  const act = (...parts) => request(...parts).then(refresh);
  const remove = () =>
    confirm(`Delete ${job.name}, with its edits and files?`) && act(path, "DELETE");
  const name = job.revision ? element("a", { href: `#files/${job.id}` }) : element("span");
  Object.assign(name, { className: "name", dir: "auto", textContent: job.name });
  const { to } = job.options;
  const stopped = job.state === "failed" || job.state === "cancelled";
  row.replaceChildren(
    ...[
      name,
      element("span", { className: "muted" }, to ? `Into ${languageName(to)}` : "Transcript"),
      job.state === "running" && element("progress", { "aria-label": "Progress" }),
      element("span", { className: job.error ? "error" : "muted" }, job.error ?? STATES[job.state]),
      busy(job) && button("Cancel", () => act(`${path}/cancel`, "POST")),
      stopped && button("Resume", () => act(`${path}/resume`, "POST")),
      button("Delete", remove),
    ].filter(Boolean),
  );
}

async function refresh() {
  const jobs = await ask("/v1/jobs");
  for (const [id, row] of rows) {
    if (jobs.some((job) => job.id === id)) continue;
    row.remove();
    rows.delete(id);
  }
  for (const job of jobs.reverse()) {
    if (!rows.has(job.id)) rows.set(job.id, element("li"));
    const row = rows.get(job.id);
    if (!row.isConnected) $("#jobs").prepend(row);
    // A row is rebuilt only when its buttons change, so that they keep the focus.
    if (row.dataset.state !== job.state) fill(row, job);
    row.dataset.state = job.state;
    const bar = row.querySelector("progress");
    if (bar && job.progress) bar.value = job.progress;
  }
}

form.elements.language.append(...languageOptions(server.sources));
form.elements.to.append(...languageOptions(server.targets));
if (server.language) {
  form.elements.language.options[0].remove(); // Such a server takes "any" to mean its own.
  form.elements.language.value = server.language;
}
form.elements.timing.value = server.timing;
remember(form.elements.to, "to", server.to ?? "en");
$("#drop input").onchange = ({ target }) => {
  take(target.files);
  target.value = "";
};

/** The whole window takes a drop, or a near miss would make the browser open the file. */
function drag(event) {
  event.preventDefault();
  $("#drop").classList.toggle("over", event.type === "dragover");
  if (event.type === "drop") take(event.dataTransfer.files);
}

function enter(left) {
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, drag, { signal: left });
  }
  return poll(left, refresh);
}

export const FilesPage = legacyPage(section, enter);
