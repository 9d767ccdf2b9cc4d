// Helpers for the pages that still keep their state in their elements.
// @ts-nocheck

import { element, languageName } from "/viewer/viewer.js";
import { dismiss, notify as show } from "./lib/notices.js";
import { server } from "./lib/server.js";
import { useEffect } from "./vendor/preact.js";

export { ask, request } from "./lib/api.js";
export { counted } from "./lib/text.js";
export { server };

export const $ = (selector) => document.querySelector(selector);

export const notify = (problem) => (problem ? show(problem, { key: "page" }) : dismiss("page"));

/** Adds a page's markup to the document, hidden. */
export async function mount(url) {
  const main = $("body > main") ?? document.body.appendChild(element("main"));
  main.insertAdjacentHTML("beforeend", await (await fetch(url)).text());
  return main.lastElementChild;
}

/** A component that shows the section. `enter` gets a signal that aborts when it is left. */
export const legacyPage =
  (section, enter) =>
  ({ id }) => {
    useEffect(() => {
      const visit = new AbortController();
      section.hidden = false;
      enter(visit.signal, id);
      return () => {
        visit.abort();
        section.hidden = true;
      };
    }, [id]);
    return null;
  };

/** Calls `step` again and again until the page is left, and sooner while it returns true. */
export async function poll(left, step) {
  let failed = false;
  while (!left.aborted) {
    let eager = false;
    try {
      eager = await step();
      if (failed) notify(null);
      failed = false;
    } catch (error) {
      if (!left.aborted) notify(error);
      failed = true;
    }
    await new Promise((resume) => setTimeout(resume, eager ? 150 : 600));
  }
}

export const busy = (job) => job.state === "queued" || job.state === "running";

export function languageOptions(tags) {
  const options = tags.map((tag) => new Option(server.names[tag] ?? languageName(tag), tag));
  return options.sort((a, b) => a.text.localeCompare(b.text));
}

/** Restores a field's last value, and keeps its next. */
export function remember(field, name, usual) {
  const offered = (value) => !field.options || [...field.options].some((o) => o.value === value);
  field.value = [localStorage[name], usual].find((v) => v != null && offered(v)) ?? field.value;
  field.addEventListener("change", () => (localStorage[name] = field.value));
}

export const button = (label, onclick, className = "small") =>
  element("button", { type: "button", className, onclick }, label);

export function download(href, name = "") {
  element("a", { href, download: name }).click();
}
