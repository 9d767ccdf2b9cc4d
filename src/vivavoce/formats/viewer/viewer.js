// Shows a document: each sentence's two sides, with waveform, pitch, stress and word links.
// The HTML report and the web app share it. A person's text only ever becomes a text node.
// @ts-nocheck

const SIDES = ["source", "target"];
const STRESSED = 0.5;
const LANE = 84; // px: a waveform's height
const WORDS = 30; // a row of words
const LINKS = 44; // the space that links cross
const MARGIN_S = 0.12;
const PX_PER_S = [110, 420]; // the least and the most

const FLAGS = {
  unclear: "unclear speech",
  repetition: "may repeat itself",
  untranslated: "not translated",
  number: "check the numbers",
  negation: "check the negation",
  glossary: "glossary term missing",
  out_of_domain: "out of domain",
  gloss: "word for word",
  overrun: "runs over its time",
};

/** An element. Names with a dash become attributes, and the others properties. */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...children.filter(Boolean));
  return node;
}

function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

export function languageName(tag) {
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(tag);
  } catch {
    return tag;
  }
}

export function clock(seconds) {
  const text = new Date(seconds * 1000).toISOString().slice(11, 19);
  return text.replace(/^00:0?|^0/, "");
}

/** A line as a paragraph, with its stressed words marked. */
export function paragraph(line) {
  const parts = line.words.flatMap((word, index) => [
    index && !word.joined ? " " : "",
    word.emphasis >= STRESSED ? element("mark", {}, word.text) : word.text,
  ]);
  return element("p", { lang: line.language }, ...parts);
}

export function flags(sentence) {
  return sentence.flags.map((flag) => element("span", { className: "flag" }, FLAGS[flag] ?? flag));
}

const timed = (part) => part?.start != null && part.end != null;
const bytes = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

/** A trace as the viewer keeps it. `start` is the time of its first step. */
export function unpacked({ step_s, level = "", pitch = "" }, start = 0) {
  return { step_s, start, level: bytes(level), pitch: bytes(pitch) };
}

/** Left edges as near as can be to centring each label, with none overlapping. */
function spread(centres, widths, room) {
  const groups = [];
  widths.forEach((width, index) => {
    const group = { sum: centres[index] - width / 2, count: 1, width };
    const place = () => Math.max(0, Math.min(group.sum / group.count, room - group.width));
    while (groups.length && groups.at(-1).left + groups.at(-1).width > place()) {
      const before = groups.pop();
      group.sum += before.sum - group.count * before.width;
      group.count += before.count;
      group.width += before.width;
    }
    groups.push({ ...group, left: place() });
  });
  const lefts = [];
  for (let { left, count } of groups) {
    while (count--) {
      lefts.push(left);
      left += widths[lefts.length - 1];
    }
  }
  return lefts;
}

/** One side of a sentence, laid out along its time. Right-to-left speech runs leftward. */
class Lane {
  constructor(side, line, trace, rtl) {
    Object.assign(this, { side, line, rtl, trace });
    this.seconds = timed(line) ? line.end - line.start + 2 * MARGIN_S : 0;
    this.height = this.trace ? LANE : 0;
    this.row = element("div", { className: `words ${side}`, lang: line.language });
    this.buttons = line.words.map((word) => {
      const button = element("button", { type: "button", tabIndex: -1, dir: "auto" }, word.text);
      button.classList.toggle("stressed", word.emphasis >= STRESSED);
      button.title = `emphasis ${word.emphasis.toFixed(2)}`;
      return button;
    });
    this.row.append(...this.buttons);
  }

  x(seconds) {
    const x = (seconds - this.line.start + MARGIN_S) * this.scale;
    return this.rtl ? this.width - x : x;
  }

  placeWords(widths, scale, width) {
    Object.assign(this, { scale, width });
    const wanted = this.line.words.map((word) =>
      timed(word) && timed(this.line)
        ? ((word.start + word.end) / 2 - this.line.start + MARGIN_S) * scale
        : 0,
    );
    this.centres = spread(wanted, widths, width).map((left, index) => {
      if (this.rtl) left = width - left - widths[index];
      this.buttons[index].style.left = `${left}px`;
      return left + widths[index] / 2;
    });
  }

  draw(top) {
    const group = shape("g", { class: this.side, transform: `translate(0 ${top})` });
    if (!this.trace) return group;
    for (const word of this.line.words.filter(timed)) {
      const [left, right] = [this.x(word.start), this.x(word.end)].sort((a, b) => a - b);
      const box = { x: left + 1, width: Math.max(1, right - left - 2), height: LANE, rx: 6 };
      const stress = word.emphasis >= STRESSED;
      const strength = stress ? { "fill-opacity": word.emphasis } : {};
      group.append(shape("rect", { ...box, ...strength, class: stress ? "stress" : "span" }));
    }
    const { level, pitch, step_s, start } = this.trace;
    const first = Math.max(0, Math.round((this.line.start - start - MARGIN_S / 2) / step_s));
    const last = Math.round((this.line.end - start + MARGIN_S / 2) / step_s);
    const at = (index) => this.x(start + (first + index + 0.5) * step_s).toFixed(1);

    // A level is half decibels, and a pitch quarter semitones; 0 is silent or unvoiced.
    const levels = [...level.subarray(first, last)];
    const loudest = levels.reduce((a, b) => Math.max(a, b), 0);
    const reach = levels.map((value) => 0.4 + (LANE / 2 - 5) * 10 ** ((value - loudest) / 40));
    const edge = (sign) => reach.map((r, i) => `${at(i)},${(LANE / 2 + sign * r).toFixed(1)}`);
    const points = [...edge(-1), ...edge(1).reverse()].join(" ");

    const tones = [...pitch.subarray(first, last)];
    const voiced = tones.filter(Boolean).sort((a, b) => a - b);
    const middle = voiced[voiced.length >> 1];
    const y = (tone) => Math.min(LANE - 3, Math.max(3, 0.56 * LANE - (tone - middle)));
    const joins = (i) => tones[i - 1] && Math.abs(tones[i] - tones[i - 1]) < 12;
    const d = tones.map((t, i) => (t ? `${joins(i) ? "L" : "M"}${at(i)},${y(t)}` : "")).join("");

    this.head = shape("line", { class: "head", y2: LANE, visibility: "hidden" });
    group.append(
      shape("polygon", { class: "wave", points }),
      shape("path", { class: "pitch", d }),
      this.head,
    );
    return group;
  }

  /** Moves the playhead to a time, or hides it. */
  point(seconds) {
    this.head?.setAttribute("visibility", seconds == null ? "hidden" : "visible");
    this.head?.setAttribute("transform", `translate(${this.x(seconds ?? 0)})`);
    this.line.words.forEach(({ start, end }, index) => {
      const sounding = seconds != null && start <= seconds && seconds < end;
      this.buttons[index].classList.toggle("sounding", sounding);
    });
  }
}

/** A sentence: its two texts at once, and its picture when it comes into view. */
class Card {
  constructor(viewer, sentence) {
    Object.assign(this, { viewer, sentence, lanes: [] });
    const { source, speaker, confidence } = sentence;
    const sides = SIDES.filter((side) => sentence[side]?.words.length);
    this.stave = element("div", { className: "stave", onkeydown: (event) => this.key(event) });
    this.node = element(
      "article",
      { className: "sentence", "aria-label": `Sentence ${sentence.id}` },
      element(
        "header",
        {},
        element("span", { className: "speaker", dir: "auto" }, speaker),
        timed(source) && element("span", {}, clock(source.start)),
        element("span", {}, `confidence ${Math.round(100 * confidence)}%`),
        ...flags(sentence),
      ),
      element("div", { className: "texts" }, ...sides.map((side) => this.text(side))),
      this.stave,
    );
    this.waves = sides.filter((side) => viewer.traces[side] && timed(sentence[side]));
    this.height = this.waves.length * LANE + sides.length * WORDS + (sides.length > 1 ? LINKS : 0);
    this.stave.style.minHeight = `${this.height}px`;
    this.sides = sides;
  }

  text(side) {
    const line = this.sentence[side];
    const button = element("button", {
      type: "button",
      className: "play",
      "aria-label": side === "source" ? "Play the original" : "Play the translation",
      hidden: !this.viewer.players[side],
      onclick: () => this.viewer.play(this.sentence, side, line),
    });
    return element("div", { className: side, dir: "auto" }, button, paragraph(line));
  }

  async draw() {
    const { viewer, sentence, stave, height } = this;
    this.room = stave.clientWidth;
    this.traces ??= Promise.all(
      this.sides.map((side) => this.waves.includes(side) && viewer.trace(side, sentence[side])),
    );
    const traces = await this.traces;
    this.lanes = this.sides.map((side, index) => {
      const line = sentence[side];
      return new Lane(side, line, traces[index], viewer.rtl.includes(line.language));
    });
    if (!this.lanes.length) return;
    const sheet = element("div", { className: "sheet" }, ...this.lanes.map((lane) => lane.row));
    stave.replaceChildren(sheet);
    const widths = this.lanes.map((lane) => lane.buttons.map((button) => button.offsetWidth + 1));
    const seconds = Math.max(...this.lanes.map((lane) => lane.seconds), 0.1);
    const needed = widths.map((row) => row.reduce((a, b) => a + b, 0));
    const width = Math.max(this.room, seconds * PX_PER_S[0], ...needed);
    const scale = Math.min(width / seconds, PX_PER_S[1]);
    this.lanes.forEach((lane, index) => lane.placeWords(widths[index], scale, width));

    const [upper, lower] = this.lanes;
    const picture = shape("svg", { width, height, "aria-hidden": "true" });
    upper.row.style.top = `${upper.height}px`;
    picture.append(upper.draw(0));
    if (lower) {
      lower.row.style.top = `${height - lower.height - WORDS}px`;
      picture.append(lower.draw(height - lower.height));
    }
    const curves = lower ? sentence.links.map((link) => this.curve(link, upper, lower)) : [];
    picture.append(...curves);
    sheet.prepend(picture);
    this.lanes.forEach((lane, row) => this.wire(lane, row, curves));
    upper.buttons[0].tabIndex = 0;
    if (upper.rtl) stave.scrollLeft = width;
  }

  curve([from, to], upper, lower) {
    const [x1, x2, y] = [upper.centres[from], lower.centres[to], upper.height + WORDS];
    const stress = [upper.line.words[from], lower.line.words[to]].every(
      (word) => word.emphasis >= STRESSED,
    );
    const d = `M${x1},${y}C${x1},${y + LINKS / 2} ${x2},${y + LINKS / 2} ${x2},${y + LINKS}`;
    return shape("path", { d, class: stress ? "link stressed" : "link" });
  }

  wire(lane, row, curves) {
    const { viewer, sentence } = this;
    lane.buttons.forEach((button, index) => {
      const light = (lit) => () =>
        curves.forEach((curve, k) => {
          const link = sentence.links[k];
          if (link[row] !== index) return;
          curve.classList.toggle("lit", lit);
          this.lanes[1 - row].buttons[link[1 - row]].classList.toggle("lit", lit);
        });
      button.onpointerenter = button.onfocus = light(true);
      button.onpointerleave = button.onblur = light(false);
      button.onclick = () => viewer.pick(sentence, lane.side, index, button);
    });
  }

  /** The words are one tab stop: left and right move along a line, up and down between them. */
  key(event) {
    const row = this.lanes.findIndex((lane) => lane.buttons.includes(event.target));
    if (row < 0 || !event.key.startsWith("Arrow")) return;
    const { buttons, rtl } = this.lanes[row];
    const index = buttons.indexOf(event.target);
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key] * (rtl ? -1 : 1);
    const linked = this.sentence.links.find((link) => link[row] === index)?.[1 - row];
    const next = step ? buttons[index + step] : this.lanes[1 - row]?.buttons[linked ?? 0];
    event.preventDefault();
    if (!next) return;
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  }
}

export class Viewer {
  /** `players` holds an audio or video element for each side that has sound. */
  constructor(root, players) {
    Object.assign(this, { root, players, cards: [], near: new Set() });
    const draw = (card) => card.room === card.stave.clientWidth || card.draw();
    this.watcher = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) {
          const card = this.byNode.get(target);
          if (card && isIntersecting) this.near.add(card);
          else this.near.delete(card);
        }
        this.near.forEach(draw);
      },
      { rootMargin: "400px" },
    );
    new ResizeObserver(() => this.near.forEach(draw)).observe(root);
    for (const side of SIDES) {
      players[side]?.addEventListener("play", () => {
        SIDES.forEach((other) => other === side || players[other]?.pause());
        this.follow(side);
      });
    }
  }

  /** Shows what `report.view` made. `decorate` may add to each sentence's element. */
  show({ document: shown, traces, rtl }, decorate = () => {}) {
    this.rtl = rtl;
    this.traces = {};
    for (const [side, trace] of Object.entries(traces)) this.traces[side] = unpacked(trace);
    this.watcher.disconnect();
    this.near.clear();
    this.cards = shown.sentences.map((sentence) => new Card(this, sentence));
    this.byNode = new Map(this.cards.map((card) => [card.node, card]));
    const nodes = [...this.byNode.keys()];
    const nothing = element("p", { className: "empty" }, "No speech was found.");
    this.root.replaceChildren(...(nodes.length ? nodes : [nothing]));
    for (const { node, sentence } of this.cards) {
      decorate(node, sentence);
      this.watcher.observe(node);
    }
  }

  /** The trace that holds a line, or a promise of it. */
  trace(side) {
    return this.traces[side];
  }

  /** What a click on a word does. */
  pick(sentence, side, index) {
    this.play(side, sentence[side].words[index]);
  }

  play(side, part) {
    const player = this.players[side];
    if (!player || !timed(part)) return;
    player.currentTime = part.start;
    this.until = part.end;
    player.play().catch(() => {}); // A later click has interrupted this one.
  }

  /** Keeps the playhead and the page with the sound, and stops where `play` asked. */
  follow(side) {
    const player = this.players[side];
    const turn = (this.turn = {});
    let [card, lane] = [];
    const step = () => {
      const now = player.currentTime;
      if (turn === this.turn && now >= this.until - 0.008) player.pause();
      if (turn !== this.turn || player.paused) {
        if (turn === this.turn) this.until = undefined;
        return lane?.point(null);
      }
      const holds = ({ sentence }) => sentence[side]?.start <= now && now < sentence[side].end;
      const current = card && holds(card) ? card : this.cards.find(holds);
      if (current !== card) lane?.point(null);
      const followed = this.until === undefined && (!this.last || this.near.has(this.last));
      if (current !== card && followed) current?.node.scrollIntoView({ block: "nearest" });
      [card, this.last] = [current, current ?? this.last];
      lane = card?.lanes.find((lane) => lane.side === side);
      lane?.point(now);
      const beyond = lane ? lane.x(now) - card.stave.scrollLeft : 0;
      if (beyond < 0 || beyond > card?.room) card.stave.scrollLeft += beyond - card.room / 2;
      setTimeout(step, 12);
    };
    step();
  }
}

/** A line about the document: its languages, length and models. */
export function summary({ media, models, sentences }) {
  const [from, to] = SIDES.map((side) => {
    const tags = new Set(sentences.map((sentence) => sentence[side]?.language).filter(Boolean));
    return [...tags].map(languageName).join(", ");
  });
  const facts = [
    to ? `${from} → ${to}` : from,
    media.duration && clock(media.duration),
    `${sentences.length} sentence${sentences.length === 1 ? "" : "s"}`,
    ...new Set(Object.values(models)),
  ];
  return facts.filter(Boolean).join("  ·  ");
}
