// The frame around the pages. The address says which page is shown: #name, #name/id or #name/id/part.

import { ApiPage } from "./api/reference.js";
import { CollectPage } from "./collect/collect.js";
import { RecorderPage } from "./collect/recorder.js";
import { EditorPage } from "./editor/editor.js";
import { FilesPage } from "./files/files.js";
import { locked, reachable } from "./lib/api.js";
import { dismissProblems, Notices, notify } from "./lib/notices.js";
import { server } from "./lib/server.js";
import { SignIn } from "./lib/sign-in.js";
import { TalkPage } from "./talk/talk.js";
import { html, render, signal } from "./vendor/preact.js";

/** @type {Record<string, {label: string, Page: Function, ItemPage?: Function}>} */
const TABS = {
  talk: { label: "Talk", Page: TalkPage },
  files: { label: "Files", Page: FilesPage, ItemPage: EditorPage },
  collect: { label: "Collect", Page: CollectPage, ItemPage: RecorderPage },
  api: { label: "API", Page: ApiPage },
};

const hash = signal(location.hash || (location.pathname === "/docs" ? "#api" : ""));

function App() {
  const [named, id, part] = hash.value.slice(1).split("/");
  const name = Object.hasOwn(TABS, named) ? named : "talk";
  const { Page, ItemPage } = TABS[name];
  let page = html`<${Page} />`;
  if (id && ItemPage) {
    page = html`<${ItemPage} key=${hash.value} id=${encodeURIComponent(id)} part=${part} />`;
  }
  if (locked.value && name !== "api") page = html`<${SignIn} />`;
  return html`
    <header class="top">
      <h1>Viva<mark>voce</mark></h1>
      <nav>
        ${Object.entries(TABS).map(
          ([tab, { label }]) =>
            html`<a href="#${tab}" aria-current=${tab === name ? "page" : null}>${label}</a>`,
        )}
      </nav>
    </header>
    ${!reachable.value && html`<p class="banner" role="status">The server cannot be reached.</p>`}
    <main>${page}</main>
    <${Notices} />
  `;
}

addEventListener("hashchange", () => {
  dismissProblems();
  hash.value = location.hash;
  locked.value = !server.sources.length; // Without a shared token, only some pages are locked.
});
// So an event handler may simply throw, and the person is told.
addEventListener("unhandledrejection", (event) => {
  if (event.reason?.name !== "AbortError" && event.reason?.status !== 401) notify(event.reason);
  if (event.reason?.name !== "TypeError") event.preventDefault();
});
render(html`<${App} />`, /** @type {HTMLElement} */ (document.getElementById("app")));
