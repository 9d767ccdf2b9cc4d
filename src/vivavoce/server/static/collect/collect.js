// The list of collections, and the form that begins one.
// @ts-nocheck

import { element, languageName } from "/viewer/viewer.js";
import { $, ask, button, counted, legacyPage, mount, request, server } from "../legacy.js";

const section = await mount("/static/collect/collect.html");

const form = $("#plan");

$("#languages").append(...Object.values(server.names).map((name) => new Option(name)));

/** UTF-8, or UTF-16 with its mark, as Notepad and Excel save them. Nothing else is guessed at. */
async function textOf(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2)] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not Unicode text; save it as UTF-8.`);
  }
}

$("#plan [type=file]").onchange = async ({ target }) => {
  const [file] = target.files;
  target.value = "";
  form.elements.prompts.value = await textOf(file);
};

form.onsubmit = async (event) => {
  event.preventDefault();
  const plan = Object.fromEntries(new FormData(form));
  plan.prompts = plan.prompts.split(/\r?\n/).filter((prompt) => prompt.trim());
  const { id } = await ask("/v1/collections", "POST", plan);
  form.reset();
  location.hash = `collect/${id}`;
};

function row({ id, name, language, prompts, takes, error }) {
  const counts = [counted(prompts.length, "prompt"), counted(takes.length, "recording")];
  const facts = error ?? [languageName(language), ...counts].join(" · ");
  const remove = () =>
    confirm(`Delete ${name}, with all its recordings?`) &&
    request(`/v1/collections/${id}`, "DELETE").then(enter);
  return element(
    "li",
    {},
    element("a", { href: `#collect/${id}`, className: "name", dir: "auto" }, name),
    element("span", { className: error ? "error" : "muted" }, facts),
    button("Delete", remove),
  );
}

async function enter() {
  $("#collections").replaceChildren(...(await ask("/v1/collections")).map(row));
}

export const CollectPage = legacyPage(section, enter);
