// Recording a collection's prompts: record, listen, redo, next.
// @ts-nocheck

import { element, languageName } from "/viewer/viewer.js";
import { $, ask, button, legacyPage, mount, notify, remember, request, server } from "../legacy.js";
import { openMicrophone, peak, playAlone, RATE, wakeSpeaker, wav } from "../lib/sound.js";

const section = await mount("/static/collect/booth.html");

let collection, path;
let at = 0; // the prompt on screen
let microphone; // a promise of a way to stop listening
let frames = null; // of the take being recorded

const speaker = () => $("#speaker").value.trim().normalize();
const takeOf = (prompt) =>
  collection.takes.find((t) => t.prompt === prompt && t.speaker === speaker());

function show() {
  const { prompts } = collection;
  const buttons = [...$("#prompts").querySelectorAll("button")];
  const recorded = new Set(
    collection.takes.filter((t) => t.speaker === speaker()).map((t) => t.prompt),
  );
  buttons.forEach((item, index) => {
    item.classList.toggle("recorded", recorded.has(index));
    Object.assign(item, {
      ariaCurrent: index === at,
      disabled: !!frames,
      tabIndex: index === at ? 0 : -1,
    });
  });
  $("#prompt").textContent = prompts[at];
  $("#count").textContent = `Prompt ${at + 1} of ${prompts.length} · ${recorded.size} recorded`;
  $("#record").textContent = frames ? "Stop" : takeOf(at) ? "Redo" : "Record";
  $("#record").classList.toggle("recording", !!frames);
  $("#listen").disabled = frames || !takeOf(at);
  $("#previous").disabled = frames || at === 0;
  $("#next").disabled = frames || at === prompts.length - 1;
  $("#hear").disabled = $("#speaker").disabled = !!frames;
}

function go(index) {
  at = Math.max(0, index);
  show();
  const list = $("#prompts");
  list.scrollTop = list.children[at].offsetTop - list.offsetTop - list.clientHeight / 2;
  $(speaker() ? "#record" : "#speaker").focus();
}

function hear(response) {
  wakeSpeaker();
  return response.then(playAlone);
}

async function record() {
  if (!speaker()) {
    $("#speaker").focus();
    throw new Error("First give the speaker's name.");
  }
  playAlone(null);
  const take = (frame) => {
    frames?.push(frame);
    if (frames?.length * frame.length > (server.limits.take_s - 1) * RATE) stop();
  };
  microphone ??= openMicrophone($("#booth-level"), take, { echoCancellation: false });
  await microphone.catch((error) => {
    microphone = null;
    throw error;
  });
  frames = [];
  show();
}

async function stop() {
  const body = new FormData();
  const clipped = frames.filter((frame) => peak(frame) > 0.99).length > 2;
  body.append("file", wav(frames), "take.wav");
  body.append("prompt", at);
  body.append("speaker", speaker());
  frames = null;
  collection.takes.push(await ask(`${path}/takes`, "POST", body).finally(show));
  show();
  if (clipped) notify("That was too loud for the microphone. Move back a little, and redo it.");
  else $("#next").focus(); // so that the space bar alone goes through the list
}

remember($("#speaker"), "speaker", "");
$("#speaker").oninput = show;
$("#record").onclick = () => (frames ? stop() : record());
$("#previous").onclick = () => go(at - 1);
$("#next").onclick = () => go(at + 1);
$("#listen").onclick = () => hear(request(`${path}/takes/${takeOf(at).id}`));
$("#hear").onclick = () => {
  const speech = { input: collection.prompts[at], language: collection.prompt_language };
  return hear(request("/v1/audio/speech", "POST", { ...speech, response_format: "wav" }));
};

async function enter(left, id) {
  left.onabort = () => {
    microphone?.then((close) => close());
    microphone = frames = null;
  };
  path = `/v1/collections/${id}`;
  section.hidden = true;
  collection = await ask(path);
  if (left.aborted) return;
  section.hidden = false;
  notify(collection.error);
  const { name, language, prompt_language, prompts, folder } = collection;
  const read = language === prompt_language;
  $("#booth h2").textContent = name;
  $("#task").textContent = read ? "Read this aloud" : `Say this in ${languageName(language)}`;
  $("#prompt").lang = $("#prompts").lang = prompt_language;
  $("#command").textContent =
    `vivavoce train ${read ? "recognizer" : "lexicon"} "${folder}" -o pack`;
  $("#zip").href = `${path}/zip`;
  const choices = prompts.map((prompt, index) => button(prompt, () => go(index), ""));
  $("#prompts").replaceChildren(...choices.map((one) => element("li", { dir: "auto" }, one)));
  go(prompts.findIndex((_, index) => !takeOf(index)));
}

export const BoothPage = legacyPage(section, enter);
