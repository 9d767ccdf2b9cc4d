// The page on which a collection's prompts are recorded.

import { LevelMeter } from "../audio/microphone.js";
import { useVisit } from "../lib/state.js";
import { sentenceCase } from "../lib/text.js";
import { focus, reading } from "../lib/widgets.js";
import { html, useLayoutEffect, useMemo, useRef } from "../vendor/preact.js";
import { Outbox } from "./outbox.js";
import { RecordingSession } from "./session.js";
import { Speakers, Takes } from "./takes.js";

/** @typedef {{session: RecordingSession, collection: import("./types.js").Collection}} Props */

/**
 * After a click on nothing, or on a button that was then disabled, the space bar still works.
 * @param {KeyboardEvent} event
 */
function catchSpaceBar(event) {
  if (event.key !== " " || event.target !== document.body || event.repeat) return;
  event.preventDefault();
  focus("#record");
  document.getElementById("record")?.click();
}

/** @param {{id: string}} props */
export function RecorderPage({ id }) {
  const session = useMemo(() => new RecordingSession(id), [id]);
  useVisit((left) => session.visit(left), [session]);
  useVisit((left) => addEventListener("keydown", catchSpaceBar, { signal: left }));
  const collection = session.collection.value;
  const problem = collection ? collection.error : session.failure.value;
  return html`
    <section id="recorder" aria-label="Record">
      ${problem && html`<p class="error" role="alert">${sentenceCase(problem)}</p>`}
      ${collection ? html`<${Recorder} ...${{ session, collection }} />` : html`<${Outbox} />`}
    </section>
  `;
}

/** @param {Props} props */
function Recorder(props) {
  const { session, collection } = props;
  const { name, language, prompt_language, prompts, folder } = collection;
  const read = (prompt_language ?? language) === language;
  const busy = session.phase.value !== "idle";
  useLayoutEffect(() => focus(session.speaker.value ? "#record" : "#speaker"), []);
  const enter = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    focus("#record");
  };
  return html`
    <header class="title">
      <div>
        <h2><bdi>${name}</bdi></h2>
        <p class="summary" id="count" role="status">
          Prompt ${session.at.value + 1} of ${prompts.length} · ${session.recorded.value.size} recorded
        </p>
      </div>
      <label>
        Speaker${" "}
        <input id="speaker" dir="auto" maxlength="100" autocomplete="off" placeholder="A name"
          list="speaker-names" disabled=${busy} value=${session.typedName.value} onKeyDown=${enter}
          onInput=${reading((typed) => session.chooseSpeaker(typed))} />
      </label>
      <datalist id="speaker-names">
        ${[...session.speakers.value.keys()].map((one) => html`<option value=${one} />`)}
      </datalist>
    </header>
    <div class="panel" id="stage">
      <p class="row">
        <span class="muted">${read ? "Read this aloud" : `Say this in ${collection.language_name}`}</span>
        <button class="small" disabled=${busy} onClick=${() => session.hearPrompt()}>Hear it</button>
      </p>
      <p id="prompt" dir="auto" lang=${prompt_language} aria-live="polite">${prompts[session.at.value]}</p>
      <${LevelMeter} of=${session.microphone} />
      <${Controls} ...${props} />
    </div>
    <${Outbox} />
    <${Takes} ...${props} />
    <${PromptList} ...${props} />
    <${Speakers} ...${props} />
    <div class="panel">
      <div class="row apart">
        <span class="muted">The collection is a corpus. In the server's data folder, run:</span>
        <a class="button small" href="${session.path}/zip" download>Download as ZIP</a>
      </div>
      <code id="command">vivavoce train ${read ? "recognizer" : "lexicon"} "${folder}" -o pack</code>
    </div>
  `;
}

/**
 * The large button goes through Record, Stop and Next. It never records over a take: Redo does.
 * @param {Props} props
 */
function Controls({ session, collection }) {
  const [phase, at, next] = [session.phase.value, session.at.value, session.nextUnrecorded.value];
  const busy = phase !== "idle";
  const recorded = session.recorded.value.has(at);
  const record = () => {
    focus(session.speaker.value ? "#record" : "#speaker");
    if (!session.speaker.value) throw new Error("First give the speaker's name.");
    return session.record();
  };
  /** @type {[boolean, string, (() => unknown)?][]} */
  const actions = [
    [phase === "starting", "Opening the microphone…"],
    [busy, "Stop", () => session.stop()],
    [!recorded, "Record", record],
    [next >= 0, "Next", () => session.go(next)],
  ];
  const [, label, act] = actions.find(([applies]) => applies) ?? [true, "All recorded"];
  const click = async (/** @type {MouseEvent} */ { detail: clicks }) => clicks > 1 || act?.();
  return html`
    <div id="controls">
      <button id="record" class="primary ${busy ? "recording" : ""}" aria-disabled=${!act} onClick=${click}
        onKeyDown=${(/** @type {KeyboardEvent} */ event) => event.repeat && event.preventDefault()}>
        ${label}
      </button>
      <button disabled=${busy || at === 0} onClick=${() => session.go(at - 1)}>Back</button>
      <button disabled=${busy || !recorded} onClick=${() => session.listen()}>Listen</button>
      <button disabled=${busy || !recorded} onClick=${async () => record()}>Redo</button>
      <button disabled=${busy || at === collection.prompts.length - 1} onClick=${() => session.go(at + 1)}>
        Skip
      </button>
    </div>
  `;
}

/** @param {Props} props */
function PromptList({ session, collection }) {
  const list = useRef(/** @type {HTMLElement | null} */ (null));
  const [at, recorded] = [session.at.value, session.recorded.value];
  useLayoutEffect(() => {
    const item = /** @type {HTMLElement} */ (list.current?.children[at]);
    list.current?.scrollTo(0, item.offsetTop - list.current.clientHeight / 2);
  }, [at]);
  const choose = (/** @type {number} */ index) => {
    session.go(index);
    focus("#record");
  };
  return html`
    <ol id="prompts" ref=${list} lang=${collection.prompt_language} inert=${session.phase.value !== "idle"}>
      ${collection.prompts.map(
        (prompt, index) => html`
          <li>
            <button class=${recorded.has(index) ? "recorded" : ""} aria-current=${index === at}
              tabindex=${index === at ? 0 : -1} onClick=${() => choose(index)}>
              <small>${index + 1}</small><span dir="auto">${prompt}</span>
            </button>
          </li>
        `,
      )}
    </ol>
  `;
}
