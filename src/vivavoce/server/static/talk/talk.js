// The live interpreter. The conversation lives in this page's memory, and nowhere else.
// @ts-nocheck

import { element, flags, paragraph } from "/viewer/viewer.js";
import {
  $,
  button,
  download,
  languageOptions,
  legacyPage,
  mount,
  notify,
  remember,
  server,
} from "../legacy.js";
import { openMicrophone, play, wakeSpeaker, wav } from "../lib/sound.js";

const section = await mount("/static/talk/talk.html");

const RING_MS = 300; // how long a room may carry the voice after it has stopped
const TAIL_MS = 150; // people let go of a button just before they finish
const sides = [$("#first"), $("#second")];
const holds = [$("#hold-first"), $("#hold-second")];
const typed = $("#typed").elements;

const turns = new Map(); // each sentence on screen, by its element
const waiting = []; // sounds to be played
let socket;
let connection, microphone; // promises: of the socket once ready, and of a way to stop listening
let loading = false; // the server is, for a new connection
let handsFree = false;
let held = null; // the button that is down
let speaking = false; // a person is
let pending = 0; // turns that the server is working on
let voice = null; // a promise of the sound that is playing
let arriving; // the turn whose sound is coming in

const reported = () => {}; // for a failure that the person has been told of
const scrollToEnd = () => ($("#scroll").scrollTop = $("#scroll").scrollHeight);
const send = async (message) => (await connect()).send(JSON.stringify(message));

function connect() {
  return (connection ??= new Promise((resolve, reject) => {
    const [from, to] = sides.map((side) => side.value);
    const query = $("#ways").value === "2" ? `between=${from},${to}` : `from=${from}&to=${to}`;
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/v1/live?${query}`);
    let problem = "The connection to the server was lost.";
    loading = true;
    show();
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => {
      if (data instanceof ArrayBuffer) return arriving?.frames.push(data);
      const event = JSON.parse(data);
      if (event.type === "ready") resolve(socket);
      if (event.type === "error") problem = event.error.message;
      EVENTS[event.type]?.(event);
      show();
    };
    socket.onclose = () => {
      reject(new Error(problem));
      notify(problem);
      hangUp();
    };
  }));
}

function hangUp() {
  if (socket) socket.onclose = socket.onmessage = null;
  socket?.close();
  microphone?.then((close) => close(), reported);
  socket = connection = microphone = held = null;
  loading = handsFree = speaking = false;
  pending = 0;
  $("#partial").textContent = "";
  show();
}

/** Opens the microphone. What is said while the models load waits, in order, for the socket. */
function listen() {
  wakeSpeaker();
  connect();
  const take = (frame) => {
    if (!held && !handsFree) return;
    const deaf = !held && voice && !$("#headphones").checked;
    connection?.then((ready) => ready.send(deaf ? frame.fill(0) : frame), reported);
  };
  microphone ??= openMicrophone($("#talk-level"), take, { echoCancellation: true });
  microphone.catch((error) => {
    hangUp();
    notify(error);
  });
}

const EVENTS = {
  ready({ models, advice }) {
    loading = false;
    const names = Object.values(models).flatMap((route) => route.split(" + "));
    $("#talk-models").textContent = [...new Set(names)].join(" · ");
    $("#talk-advice").textContent = advice ?? "";
  },
  partial({ text, language }) {
    Object.assign($("#partial"), { textContent: text, lang: language });
    scrollToEnd();
  },
  error({ error }) {
    notify(error);
    if (error.code !== "one_way") return;
    $("#ways").value = "1";
    chooseLanguages();
  },
  turn({ state }) {
    if (state !== "done") speaking = state === "started";
    pending += { ended: 1, done: -1 }[state] ?? 0;
    if (!speaking && !pending) $("#partial").textContent = "";
    playNext();
  },
  sentence({ sentence }) {
    $("#partial").textContent = "";
    arriving = { sentence, frames: [] };
  },
  spoken() {
    add(arriving);
    arriving = null;
  },
};

function add({ sentence, frames }) {
  const { source, target } = sentence;
  const side = source.language === sides[0].value ? 0 : 1;
  const tools = element("div", { className: "row" });
  const node = element("li", { className: `turn ${side ? "target" : "source"}` });
  const drop = () => {
    node.remove();
    turns.delete(node);
    holds[side].focus();
  };
  const say = () => {
    waiting.push(wav(frames));
    playNext();
  };
  const accept = () => {
    const focused = tools.contains(document.activeElement);
    node.classList.remove("held");
    tools.replaceChildren(...(frames.length ? [button("Replay", say)] : []), ...flags(sentence));
    if (focused) tools.firstChild.focus();
    if (frames.length) say();
  };
  const type = () => {
    drop();
    [typed.text.value, typed.language.value] = [source.text, source.language];
    typed.text.focus();
  };
  const lines = target?.language === source.language ? [target] : [source, target];
  node.append(...lines.filter(Boolean).map(paragraph), tools);
  turns.set(node, sentence);
  $("#turns").append(node);
  if (sentence.flags.length) {
    node.classList.add("held");
    tools.append(
      ...flags(sentence),
      ...(frames.length ? [button("Confirm", accept, "small primary")] : []),
      button("Retry", drop),
      button("Type", type),
    );
  } else accept();
  scrollToEnd();
}

/** Over a loudspeaker the voice waits for people to finish, and is not listened to meanwhile. */
async function playNext() {
  const polite = (speaking || held) && !$("#headphones").checked;
  if (voice || polite || !waiting.length) return show();
  voice = play(waiting.shift());
  show();
  const done = () => {
    voice = null;
    playNext();
  };
  voice.then((node) => (node.onended = () => setTimeout(done, RING_MS)), done);
}

function show() {
  const states = {
    "Loading the models…": loading,
    Speaking: voice,
    Hearing: speaking,
    Translating: pending,
    Listening: handsFree || held,
    Ready: true,
  };
  $("#talk-state").textContent = Object.keys(states).find((name) => states[name]);
  $("#hands-free").ariaPressed = handsFree;
  holds.forEach((hold) => (hold.ariaPressed = hold === held));
}

function chooseLanguages() {
  hangUp();
  const chosen = sides.map((side) => side.selectedOptions[0] ?? new Option());
  holds.forEach((hold, index) => (hold.lastChild.textContent = chosen[index].text));
  holds[1].hidden = $("#ways").value === "1";
  $("#ways").title = holds[1].hidden ? "One way" : "Both ways";
  $("#talk-advice").textContent = "";
  typed.language.replaceChildren(...chosen.map(({ text, value }) => new Option(text, value)));
}

holds.forEach((hold, index) => {
  let letGo;
  const press = () => {
    clearTimeout(letGo);
    if (held) return;
    held = hold;
    if (!$("#headphones").checked) voice?.then((node) => node.stop());
    show();
    listen();
    send({ type: "talk", language: sides[index].value });
  };
  const release = () => {
    clearTimeout(letGo);
    letGo = setTimeout(() => {
      if (held !== hold) return;
      held = null;
      send({ type: "end" });
      playNext();
    }, TAIL_MS);
  };
  const onKey = (act) => (event) => [" ", "Enter"].includes(event.key) && act();
  hold.onpointerdown = press;
  hold.onpointerup = hold.onpointerleave = hold.onblur = release;
  hold.onkeydown = onKey(press);
  hold.onkeyup = onKey(release);
  hold.oncontextmenu = (event) => event.preventDefault();
});

$("#hands-free").onclick = () => {
  handsFree = !handsFree;
  show();
  if (handsFree) return listen();
  microphone?.then((close) => close());
  microphone = null;
  return send({ type: "end" });
};

$("#typed").onsubmit = async (event) => {
  event.preventDefault();
  wakeSpeaker();
  await send({ type: "text", text: typed.text.value, language: typed.language.value });
  typed.text.value = "";
};

$("#save").onclick = () => {
  const text = [...turns.values()].map(({ source, target }) =>
    [source, target].map((line) => (line ? `[${line.language}] ${line.text}\n` : "")).join(""),
  );
  const file = new Blob([text.join("\n")], { type: "text/plain;charset=utf-8" });
  download(URL.createObjectURL(file), "conversation.txt");
};

$("#clear").onclick = () => {
  turns.clear();
  waiting.length = 0;
  voice?.then((node) => node.stop());
  $("#turns").replaceChildren();
  holds[0].focus();
  return connection && send({ type: "cancel" });
};

sides[0].append(...languageOptions(server.sources));
sides[1].append(...languageOptions(server.targets));
remember(sides[0], "first", server.language ?? "fr");
const other = ["en", ...server.targets].find((tag) => tag !== sides[0].value);
remember(sides[1], "second", server.to ?? other);
remember($("#ways"), "ways");
for (const field of [...sides, $("#ways")]) field.addEventListener("change", chooseLanguages);
chooseLanguages();

function enter(left) {
  left.onabort = hangUp;
  scrollToEnd();
}

export const TalkPage = legacyPage(section, enter);
