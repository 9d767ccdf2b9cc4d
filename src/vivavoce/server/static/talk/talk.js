// The Talk page: the languages, the conversation, and the controls below it.

import { flagName } from "/viewer/viewer.js";
import { LevelMeter } from "../audio/microphone.js";
import { stopPlayback } from "../audio/playback.js";
import { Marked } from "../lib/marks.js";
import { server } from "../lib/server.js";
import { useVisit } from "../lib/state.js";
import { focus, languageOptions, reading, Select } from "../lib/widgets.js";
import { html, useLayoutEffect, useRef } from "../vendor/preact.js";
import * as interpreter from "./interpreter.js";
import * as transcript from "./transcript.js";

const { handsFree, headphones, press, release, sides, typed } = interpreter;

const COLOURS = ["source", "target"];
const ARROW_KEYS = ["ArrowLeft", "ArrowRight"];
const FOLLOWING_PX = 80; // Nearer the end than this, the conversation scrolls by itself.

/** @param {string} tag */
const nameOf = (tag) => languageOptions([tag])[0][1];

export function TalkPage() {
  useVisit((left) => {
    interpreter.visit(left);
    addEventListener("keydown", pressArrowKey, { signal: left });
    addEventListener("keyup", ({ key }) => release(key), { signal: left });
  });
  return html`
    <section id="talk" aria-label="Talk">
      <${Sides} />
      <p class="advice">${interpreter.advice.value || null}</p>
      <${Conversation} />
      <${Controls} />
    </section>
  `;
}

/** @param {KeyboardEvent} event */
function pressArrowKey({ key, repeat, target, altKey, metaKey }) {
  const side = ARROW_KEYS.indexOf(key);
  const inField = target instanceof Element && target.matches("select, input:not([type=checkbox])");
  const exists = side === 0 || (side === 1 && sides.value.bothWays);
  if (exists && !(repeat || inField || altKey || metaKey)) press(side, key);
}

function Sides() {
  const { languages, bothWays } = sides.value;
  const choose = (/** @type {number} */ side) => (/** @type {string} */ tag) => {
    const [first, second] = languages;
    const swappable = server.sources.includes(second) && server.targets.includes(first);
    const swapped = swappable && tag === languages[1 - side];
    interpreter.changeSides({ languages: swapped ? [second, first] : languages.with(side, tag) });
  };
  const ways = [
    ["2", "⇄"],
    ["1", "→"],
  ];
  return html`
    <div id="sides">
      <${Select} id="first" class="source" aria-label="One person speaks" value=${languages[0]}
        options=${languageOptions(server.sources)} onChange=${choose(0)} />
      <${Select} id="ways" aria-label="Both ways, or one way" title=${bothWays ? "Both ways" : "One way"}
        value=${bothWays ? "2" : "1"} options=${ways}
        onChange=${(/** @type {string} */ count) => interpreter.changeSides({ bothWays: count === "2" })} />
      <${Select} id="second" class="target" aria-label="The other speaks" value=${languages[1]}
        options=${languageOptions(server.targets)} onChange=${choose(1)} />
    </div>
  `;
}

function Conversation() {
  const entries = transcript.entries.value;
  const partial = interpreter.partial.value;
  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  const following = useRef(true);
  const scrolled = (/** @type {{currentTarget: HTMLElement}} */ { currentTarget: node }) =>
    (following.current = node.scrollHeight - node.scrollTop - node.clientHeight < FOLLOWING_PX);
  useLayoutEffect(() => {
    if (following.current) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }, [entries.length, partial, interpreter.status.value.text]);
  const clear = () => {
    transcript.clear();
    stopPlayback();
    focus(".hold");
  };
  const welcome = html`
    <div id="welcome">
      <h2>Hold your button and speak</h2>
      <p>Or choose Hands-free. The translation keeps the words that you <mark>stress</mark>.</p>
      <p>Nothing that you say is stored.</p>
    </div>
  `;
  const footer = html`
    <div class="row" id="talk-footer">
      <span class="muted">${interpreter.models.value}</span>
      <button class="small" onClick=${transcript.save}>Save</button>
      <button class="small" onClick=${clear}>Clear</button>
    </div>
  `;
  return html`
    <div id="conversation" ref=${scroller} onScroll=${scrolled}>
      <ol id="turns" aria-live="polite">
        ${entries.map((entry) => html`<${EntryView} key=${entry.key} entry=${entry} />`)}
      </ol>
      ${partial && html`<p id="partial" dir="auto" lang=${partial.language}>${partial.text}</p>`}
      ${entries.length ? footer : !partial && welcome}
    </div>
  `;
}

/** @param {{entry: transcript.Entry}} props */
function EntryView({ entry }) {
  const { source, target, flags } = entry.sentence;
  const side = source.language === sides.value.languages[1] ? 1 : 0;
  const held = entry.state === "held";
  const blocked = transcript.blocked.value.includes(entry);
  const lines = target?.language === source.language ? [target] : [source, target];
  const retry = () => {
    transcript.remove(entry);
    focus(`.hold.${COLOURS[side]}`);
  };
  const type = () => {
    transcript.remove(entry);
    typed.value = { text: `${typed.value.text} ${source.text}`.trim(), side };
    focus("#typed input");
  };
  const say = html`
    <button class="small ${held ? "primary" : ""}"
      onClick=${() => transcript.mark(entry, held ? "queued" : "requested")}>
      ${held ? "Confirm" : blocked ? "Play now" : "Replay"}
    </button>
  `;
  return html`
    <li class="turn ${COLOURS[side]} ${held ? "held" : ""}">
      ${lines.map(
        (line) =>
          line && html`<p dir="auto" lang=${line.language}><${Marked} text=${line.text} /></p>`,
      )}
      <div class="row">
        ${entry.sound.length > 0 && say}
        ${held && html`<button class="small" onClick=${retry}>Retry</button>`}
        ${held && html`<button class="small" onClick=${type}>Type</button>`}
        ${flags.map((flag) => html`<span class="flag">${flagName(flag)}</span>`)}
        ${blocked && html`<span class="muted">Waits for the flagged sentence</span>`}
      </div>
    </li>
  `;
}

function Controls() {
  const { text, troubled } = interpreter.status.value;
  return html`
    <div class="panel" id="dock">
      <div class="row">
        <span id="talk-state" role="status" class=${troubled ? "error" : "muted"}>${text}</span>
        <${LevelMeter} of=${interpreter.microphone} />
      </div>
      <div class="row">
        <${PushToTalk} side=${0} />
        ${sides.value.bothWays && html`<${PushToTalk} side=${1} />`}
      </div>
      <div class="row">
        <button id="hands-free" aria-pressed=${handsFree.value} onClick=${interpreter.toggleHandsFree}>
          Hands-free
        </button>
        <label class="check" title="Interpret while people speak">
          <input type="checkbox" checked=${headphones.value}
            onChange=${() => (headphones.value = !headphones.value)} />
          Headphones
        </label>
        <${TypedTurn} />
      </div>
    </div>
  `;
}

/** @param {{side: number}} props */
function PushToTalk({ side }) {
  const finger = (/** @type {PointerEvent} */ event) => `pointer ${event.pointerId}`;
  const pointerDown = (/** @type {PointerEvent & {currentTarget: Element}} */ event) => {
    if (event.button) return;
    event.currentTarget.setPointerCapture(event.pointerId); // A finger may slip off the button.
    press(side, finger(event));
  };
  const keyDown = (/** @type {KeyboardEvent} */ { key, repeat }) =>
    [" ", "Enter"].includes(key) && !repeat && press(side, key);
  const pointerUp = (/** @type {PointerEvent} */ event) => release(finger(event));
  return html`
    <button class="hold ${COLOURS[side]}" aria-pressed=${interpreter.heldSide.value === side}
      aria-keyshortcuts=${ARROW_KEYS[side]} title="Or hold the ${side ? "right" : "left"} arrow key"
      onPointerDown=${pointerDown} onPointerUp=${pointerUp} onPointerCancel=${pointerUp}
      onKeyDown=${keyDown} onContextMenu=${(/** @type {Event} */ event) => event.preventDefault()}>
      <small>Hold to speak</small> ${nameOf(sides.value.languages[side])}
    </button>
  `;
}

function TypedTurn() {
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    return interpreter.sendTyped();
  };
  const options = sides.value.languages.map((tag, side) => [String(side), nameOf(tag)]);
  return html`
    <form id="typed" onSubmit=${submit}>
      <${Select} aria-label="The language typed" value=${String(typed.value.side)} options=${options}
        onChange=${(/** @type {string} */ side) => (typed.value = { ...typed.value, side: Number(side) })} />
      <input dir="auto" aria-label="A turn to type" placeholder="Or *type* it" autocomplete="off"
        value=${typed.value.text} onInput=${reading((text) => (typed.value = { ...typed.value, text }))} />
      <button disabled=${interpreter.sending.value}>Send</button>
    </form>
  `;
}
