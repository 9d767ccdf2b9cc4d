const byId = (id) => document.getElementById(id);
const { entries, sentences } = JSON.parse(byId("data").textContent);
const PAGE = 50;
const MARGIN_S = 0.03;
let found = [];
let context, playing;

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  if (tag === "p" || tag === "h2") element.dir = "auto";
  element.append(...children);
  return element;
}

// Letters that keyboards lack, and that no normal form takes apart.
const TYPED = { œ: "oe", æ: "ae", ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i", "’": "'", ʼ: "'" };
const plain = (text) =>
  text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "")
    .replace(/./g, (letter) => TYPED[letter] ?? letter).replace(/\s+/g, " ").trim();

async function play(button, sentence, [start, end]) {
  context ??= new AudioContext();
  const bytes = Uint8Array.from(atob(sentence.sound), (character) => character.charCodeAt(0));
  const buffer = await context.decodeAudioData(bytes.buffer);
  playing?.stop();
  playing = new AudioBufferSourceNode(context, { buffer });
  playing.connect(context.destination);
  playing.onended = () => button.classList.remove("playing");
  button.classList.add("playing");
  playing.start(0, Math.max(0, start - MARGIN_S), end - start + 2 * MARGIN_S);
}

function player(label, sentence, span) {
  const button = make("button", "play", `▶ ${label}`);
  button.setAttribute("aria-label", `Play the ${label}`);
  button.onclick = () => play(button, sentence, span);
  return button;
}

function word(number, own) {
  const spelling = entries[number]?.spelling ?? number;
  const button = make("button", own ? "word own" : "word", spelling);
  button.onclick = () => {
    byId("query").value = spelling;
    search();
  };
  return button;
}

function example([number, index]) {
  const sentence = sentences[number];
  const words = sentence.words.flatMap((entry, at) => [word(entry, at === index), " "]);
  const prompts = Object.values(sentence.translations).map((text) => make("p", "muted", text));
  const text = make("div", "", make("p", "", ...words), ...prompts);
  text.title = sentence.id;
  if (!sentence.sound) return make("div", "example", text);
  const whole = [0, sentence.times.at(-1)[1] + 0.1];
  const players = [player("word", sentence, sentence.times[index]), player("sentence", sentence, whole)];
  return make("div", "example", ...players, text);
}

function card(entry) {
  const facts = [`/${entry.phones}/`, `${entry.count}×`, ...(entry.checked ? ["✓ checked"] : [])];
  const labelled = ([label, text]) => make("p", "", make("span", "muted", label), " ", text);
  const meanings = Object.entries(entry.meanings).map(([tag, words]) => [tag, words.join(", ")]);
  const lines = [...meanings, ...Object.entries(entry.notes)].map(labelled);
  const title = [make("h2", "", entry.spelling), make("p", "muted", facts.join(" · "))];
  const head = make("header", "", ...title, ...lines);
  return make("article", "", head, make("div", "", ...entry.examples.map(example)));
}

function more() {
  const main = document.querySelector("main");
  main.append(...found.slice(main.children.length, main.children.length + PAGE).map(card));
  byId("more").hidden = main.children.length === found.length;
}

// 3 for the spelling or a first meaning, 2 for another part of the entry, 1 for an example.
// Between slashes or brackets, a query is a pronunciation.
function relevance(entry, query) {
  const sounds = query.match(/^[/[](.*?)[/\]]?$/)?.[1].replaceAll(" ", "");
  if (sounds !== undefined) return (entry.sounds === sounds) + 2 * entry.sounds.includes(sounds);
  if (entry.names.includes(query)) return 3;
  if (entry.keys.some((key) => key.includes(query))) return 2;
  return Number(entry.examples.some(([number]) => sentences[number].key.includes(query)));
}

function search() {
  const query = plain(byId("query").value);
  const inOrder = byId("order").value === "count"
    ? (a, b) => b.count - a.count
    : (a, b) => a.spelling.localeCompare(b.spelling);
  for (const entry of entries) entry.relevance = query ? relevance(entry, query) : 1;
  found = entries.filter((entry) => entry.relevance);
  found.sort((a, b) => b.relevance - a.relevance || inOrder(a, b));
  byId("tally").textContent = `${found.length} of ${entries.length} entries`;
  document.querySelector("main").replaceChildren();
  more();
  scrollTo(0, 0);
}

for (const entry of entries) {
  entry.sounds = plain(entry.phones).replaceAll(" ", "");
  const [meanings, notes] = [entry.meanings, entry.notes].map(Object.values);
  entry.names = [entry.spelling, ...meanings.map((words) => words[0] ?? "")].map(plain);
  entry.keys = [entry.spelling, entry.phones, entry.sounds, ...meanings.flat(), ...notes].map(plain);
}
for (const sentence of sentences) {
  const words = sentence.words.map((word) => entries[word]?.spelling ?? word);
  sentence.key = plain([...words, ...Object.values(sentence.translations)].join(" "));
}
byId("query").oninput = byId("order").onchange = search;
byId("more").onclick = more;
search();
