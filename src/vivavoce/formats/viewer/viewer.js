// Shows a document: each sentence's two sides, with waveform, pitch, stress and word links.
// The HTML report and the web app share it. A person's text only ever becomes a text node.

/** @import {Line, Overview, PackedTrace, Sentence, Side, Trace, Word} from "./types.js" */

/** @type {Side[]} */
export const SIDES = ["source", "target"];
const STRESSED = 0.5;
const LANE = 68; // px: a waveform's height
const WORDS = 30; // a row of words
const LINKS = 36; // the space that links cross
const MARGIN_S = 0.12;
const PX_PER_S = [110, 420]; // the least and the most

/** @type {Record<string, string>} */
const FLAGS = {
  unclear: "unclear speech",
  repetition: "may repeat itself",
  untranslated: "not translated",
  number: "check the numbers",
  negation: "check the negation",
  meaning: "check the meaning",
  glossary: "glossary term missing",
  out_of_domain: "out of domain",
  gloss: "word for word",
  overrun: "runs over its time",
  language: "check the language",
  script: "differs from the script",
  unplaced: "matches no speech",
};

/** @param {string} flag */
export const flagName = (flag) => FLAGS[flag] ?? flag.replaceAll("_", " ");

/**
 * An element. Names with a dash become attributes, and the others properties.
 * @param {string} tag
 * @param {Record<string, any>} [properties]
 * @param {...(Node | string | false | null | undefined)} children
 */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) node.setAttribute(name, value);
    else Object.assign(node, { [name]: value });
  }
  for (const child of children) if (child) node.append(child);
  return node;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, `${value}`);
  return node;
}

/** @param {string} tag */
export function languageName(tag) {
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(tag) ?? tag;
  } catch {
    return tag;
  }
}

/** @param {number} seconds */
export function clock(seconds) {
  const text = new Date(seconds * 1000).toISOString().slice(11, 19);
  return text.replace(/^00:0?|^0/, "");
}

/**
 * A line as a paragraph, with its stressed words marked.
 * @param {Line} line
 */
export function paragraph(line) {
  const parts = line.words.flatMap((word, index) => [
    index && !word.joined ? " " : "",
    word.emphasis >= STRESSED ? element("mark", {}, word.text) : word.text,
  ]);
  return element("p", { lang: line.language }, ...parts);
}

/** @param {Sentence} sentence */
export function flags(sentence) {
  return sentence.flags.map((flag) => element("span", { className: "flag" }, flagName(flag)));
}

/**
 * @template {{start: number | null, end: number | null}} T
 * @param {T | null | undefined} part
 * @returns {part is T & {start: number, end: number}}
 */
export const timed = (part) => part?.start != null && part.end != null;

/** @param {string} base64 */
const bytes = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

/**
 * @param {PackedTrace} trace
 * @returns {Trace}
 */
export function unpacked({ step_s, level, pitch }, start = 0) {
  return { step_s, start, level: bytes(level), pitch: bytes(pitch) };
}

/**
 * The points of a waveform's outline. A level is half decibels.
 * @param {Uint8Array} levels
 * @param {(index: number) => number} x
 * @param {number} height
 */
export function outline(levels, x, height) {
  const loudest = levels.reduce((a, b) => Math.max(a, b), 0);
  const reach = [...levels].map((value) => 0.4 + (height / 2 - 5) * 10 ** ((value - loudest) / 40));
  const edge = (/** @type {number} */ sign) =>
    reach.map((r, i) => `${x(i).toFixed(1)},${(height / 2 + sign * r).toFixed(1)}`);
  return [...edge(-1), ...edge(1).reverse()].join(" ");
}

/**
 * Left edges as near as can be to centring each label, with none overlapping.
 * @param {number[]} centres
 * @param {number[]} widths
 * @param {number} room
 */
function spread(centres, widths, room) {
  /** @type {{sum: number, count: number, width: number, left: number}[]} */
  const groups = [];
  widths.forEach((width, index) => {
    const group = { sum: centres[index] - width / 2, count: 1, width };
    const place = () => Math.max(0, Math.min(group.sum / group.count, room - group.width));
    for (const before of groups.toReversed()) {
      if (before.left + before.width <= place()) break;
      groups.pop();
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
  scale = 0;
  width = 0;
  /** @type {number[]} */
  centres = [];
  head = shape("line", { class: "head", y2: LANE, visibility: "hidden" });

  /**
   * @param {Side} side
   * @param {Line} line
   * @param {Trace | undefined} trace
   * @param {boolean} rtl
   */
  constructor(side, line, trace, rtl) {
    this.side = side;
    this.line = line;
    this.rtl = rtl;
    this.trace = timed(line) ? trace : undefined;
    this.start = (line.start ?? 0) - MARGIN_S;
    this.seconds = timed(line) ? line.end + MARGIN_S - this.start : 0;
    this.height = this.trace ? LANE : 0;
    this.buttons = line.words.map((word) => {
      const button = element("button", { type: "button", tabIndex: -1, dir: "auto" }, word.text);
      button.classList.toggle("stressed", word.emphasis >= STRESSED);
      button.title = `emphasis ${word.emphasis.toFixed(2)}`;
      return button;
    });
    this.row = element("div", { className: `words ${side}`, lang: line.language }, ...this.buttons);
  }

  /** @param {number} seconds */
  x(seconds) {
    const x = (seconds - this.start) * this.scale;
    return this.rtl ? this.width - x : x;
  }

  /**
   * @param {number[]} widths
   * @param {number} scale
   * @param {number} width
   */
  placeWords(widths, scale, width) {
    Object.assign(this, { scale, width });
    const wanted = this.line.words.map((word, index, { length }) =>
      timed(word) && this.seconds
        ? ((word.start + word.end) / 2 - this.start) * scale
        : (width * (index + 0.5)) / length,
    );
    this.centres = spread(wanted, widths, width).map((left, index) => {
      if (this.rtl) left = width - left - widths[index];
      this.buttons[index].style.left = `${left}px`;
      return left + widths[index] / 2;
    });
  }

  /** @param {number} top */
  draw(top) {
    const group = shape("g", { class: this.side, transform: `translate(0 ${top})` });
    if (!this.trace) return group;
    for (const word of this.line.words.filter(timed)) {
      const [left, right] = [this.x(word.start), this.x(word.end)].sort((a, b) => a - b);
      const box = { x: left + 1, width: Math.max(1, right - left - 2), height: LANE, rx: 6 };
      const stress = word.emphasis >= STRESSED;
      const strength = { "fill-opacity": stress ? word.emphasis : 1 };
      group.append(shape("rect", { ...box, ...strength, class: stress ? "stress" : "span" }));
    }
    const { level, pitch, step_s, start } = this.trace;
    const first = Math.max(0, Math.round((this.start + MARGIN_S / 2 - start) / step_s));
    const last = first + Math.round((this.seconds - MARGIN_S) / step_s);
    const x = (/** @type {number} */ index) => this.x(start + (first + index + 0.5) * step_s);

    // A pitch is quarter semitones, and 0 is unvoiced.
    const tones = [...pitch.subarray(first, last)];
    const voiced = tones.filter(Boolean).sort((a, b) => a - b);
    const middle = voiced[voiced.length >> 1];
    const steps = tones.map((tone, i) => {
      const joins = tones[i - 1] && Math.abs(tone - tones[i - 1]) < 12;
      const y = Math.min(LANE - 3, Math.max(3, 0.56 * LANE - (tone - middle)));
      return tone ? `${joins ? "L" : "M"}${x(i).toFixed(1)},${y}` : "";
    });
    group.append(
      shape("polygon", { class: "wave", points: outline(level.subarray(first, last), x, LANE) }),
      shape("path", { class: "pitch", d: steps.join("") }),
      this.head,
    );
    return group;
  }

  /** @param {number | null} seconds where the playhead is, if it is shown */
  point(seconds) {
    this.head.setAttribute("visibility", seconds == null ? "hidden" : "visible");
    this.head.setAttribute("transform", `translate(${this.x(seconds ?? 0)})`);
    this.line.words.forEach((word, index) => {
      const sounding =
        seconds != null && timed(word) && word.start <= seconds && seconds < word.end;
      this.buttons[index].classList.toggle("sounding", sounding);
    });
  }
}

/** A sentence's picture: a lane for each side, and curves between the words that are linked. */
export class Stave {
  node = element("div", { className: "stave", onkeydown: this.key.bind(this) });
  room = 0; // the width that it was drawn for
  /** @type {Lane[]} */
  lanes = [];
  /** @type {[number, number][]} */
  links = [];

  /** @param {(side: Side, index: number) => void} pick what a click on a word does */
  constructor(pick) {
    this.pick = pick;
  }

  /**
   * @param {Sentence} sentence
   * @param {Partial<Record<Side, Trace>>} traces
   * @param {string[]} rtl the languages that run from right to left
   */
  show(sentence, traces, rtl) {
    const focus = this.focused();
    this.links = sentence.links;
    this.lanes = SIDES.flatMap((side) => {
      const line = sentence[side];
      return line?.words.length
        ? new Lane(side, line, traces[side], rtl.includes(line.language))
        : [];
    });
    const height = this.lanes.reduce((sum, lane) => sum + lane.height + WORDS + LINKS, -LINKS);
    this.node.style.minHeight = `${Math.max(0, height)}px`;
    this.room = 0;
    if (!focus) return;
    this.draw();
    this.lanes[focus.row]?.buttons[focus.index]?.focus({ preventScroll: true });
  }

  /** Lays it out for the width that it has. That is costly, so it waits to be asked. */
  draw() {
    if (this.room === this.node.clientWidth) return;
    this.room = this.node.clientWidth;
    const sheet = element("div", { className: "sheet" }, ...this.lanes.map((lane) => lane.row));
    this.node.replaceChildren(sheet);
    if (!this.lanes.length) return;
    const widths = this.lanes.map((lane) => lane.buttons.map((button) => button.offsetWidth + 1));
    const seconds = Math.max(...this.lanes.map((lane) => lane.seconds), 0.1);
    const needed = widths.map((row) => row.reduce((a, b) => a + b, 0));
    const width = Math.max(this.room, seconds * PX_PER_S[0], ...needed);
    const scale = Math.min(width / seconds, PX_PER_S[1]);
    this.lanes.forEach((lane, index) => lane.placeWords(widths[index], scale, width));

    const [upper, lower] = this.lanes;
    const height = Number.parseInt(this.node.style.minHeight, 10);
    const picture = shape("svg", { width, height, "aria-hidden": "true" });
    upper.row.style.top = `${upper.height}px`;
    picture.append(upper.draw(0));
    if (lower) {
      lower.row.style.top = `${height - lower.height - WORDS}px`;
      picture.append(lower.draw(height - lower.height));
    }
    const curves = lower ? this.links.map((link) => this.curve(link)) : [];
    picture.append(...curves);
    sheet.prepend(picture);
    this.lanes.forEach((_, row) => this.wire(row, curves));
    upper.buttons[0].tabIndex = 0;
    if (upper.rtl) this.node.scrollLeft = width;
  }

  /**
   * Shows the playhead on one side and keeps it in view, or with null hides it.
   * @param {Side} side
   * @param {number | null} seconds
   */
  point(side, seconds) {
    for (const lane of this.lanes) {
      const within =
        seconds !== null && seconds >= lane.start && seconds < lane.start + lane.seconds;
      const here = within && lane.side === side;
      lane.point(here ? seconds : null);
      const beyond = here ? lane.x(seconds) - this.node.scrollLeft : 0;
      if (beyond < 0 || beyond > this.room) this.node.scrollLeft += beyond - this.room / 2;
    }
  }

  /** @param {[number, number]} link */
  curve([from, to]) {
    const [upper, lower] = this.lanes;
    const [x1, x2, y] = [upper.centres[from], lower.centres[to], upper.height + WORDS];
    const stress = [upper.line.words[from], lower.line.words[to]].every(
      (word) => word.emphasis >= STRESSED,
    );
    const d = `M${x1},${y}C${x1},${y + LINKS / 2} ${x2},${y + LINKS / 2} ${x2},${y + LINKS}`;
    return shape("path", { d, class: stress ? "link stressed" : "link" });
  }

  /**
   * @param {number} row
   * @param {Element[]} curves
   */
  wire(row, curves) {
    const { buttons, side } = this.lanes[row];
    buttons.forEach((button, index) => {
      const light = (/** @type {boolean} */ lit) => () =>
        curves.forEach((curve, k) => {
          if (this.links[k]?.[row] !== index) return;
          curve.classList.toggle("lit", lit);
          this.lanes[1 - row]?.buttons[this.links[k][1 - row]].classList.toggle("lit", lit);
        });
      button.onpointerenter = button.onfocus = light(true);
      button.onpointerleave = button.onblur = light(false);
      button.onclick = () => this.pick(side, index);
    });
  }

  focused() {
    const places = this.lanes.map((lane) => lane.buttons.findIndex((b) => b.matches(":focus")));
    const row = places.findIndex((index) => index >= 0);
    return row < 0 ? null : { row, index: places[row] };
  }

  /**
   * The words are one tab stop: left and right move along a line, up and down between them.
   * @param {KeyboardEvent} event
   */
  key(event) {
    const focus = this.focused();
    if (!focus || !event.key.startsWith("Arrow")) return;
    const { row, index } = focus;
    const { buttons, rtl } = this.lanes[row];
    const step = ({ ArrowRight: 1, ArrowLeft: -1 }[event.key] ?? 0) * (rtl ? -1 : 1);
    const linked = this.links.find((link) => link[row] === index)?.[1 - row];
    const next = step ? buttons[index + step] : this.lanes[1 - row]?.buttons[linked ?? 0];
    event.preventDefault();
    if (!next) return;
    [buttons[index].tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  }
}

/** The report: a card for each sentence, whose picture is drawn when it comes into view. */
export class Viewer {
  /** @type {{sentence: Sentence, node: HTMLElement, stave: Stave}[]} */
  cards = [];
  /** @type {Set<Stave>} */
  near = new Set();
  /** @type {number | undefined} where a part that was clicked ends */
  until;

  /**
   * @param {HTMLElement} root
   * @param {Partial<Record<Side, HTMLMediaElement>>} players one for each side that has sound
   */
  constructor(root, players) {
    this.root = root;
    this.players = players;
    for (const side of SIDES) {
      players[side]?.addEventListener("play", () => {
        SIDES.forEach((other) => other === side || players[other]?.pause());
        this.follow(side);
      });
    }
  }

  /** @param {{document: {sentences: Sentence[]}, traces: Record<Side, PackedTrace>, rtl: string[]}} view */
  show({ document: { sentences }, traces, rtl }) {
    const lanes = Object.fromEntries(Object.entries(traces).map(([k, v]) => [k, unpacked(v)]));
    this.cards = sentences.map((sentence) => {
      const stave = new Stave((side, index) => this.play(side, sentence[side]?.words[index]));
      stave.show(sentence, lanes, rtl);
      return { sentence, stave, node: this.card(sentence, stave) };
    });
    const nodes = this.cards.map((card) => card.node);
    const nothing = element("p", { className: "empty" }, "No speech was found.");
    this.root.replaceChildren(...(nodes.length ? nodes : [nothing]));

    const staves = new Map(
      this.cards.map(({ node, stave }) => [/** @type {Element} */ (node), stave]),
    );
    const draw = () => this.near.forEach((stave) => stave.draw());
    const watch = (/** @type {IntersectionObserverEntry[]} */ entries) => {
      for (const { target, isIntersecting } of entries) {
        this.near[isIntersecting ? "add" : "delete"](/** @type {Stave} */ (staves.get(target)));
      }
      draw();
    };
    const watcher = new IntersectionObserver(watch, { rootMargin: "400px" });
    for (const node of nodes) watcher.observe(node);
    new ResizeObserver(draw).observe(this.root);
  }

  /**
   * @param {Sentence} sentence
   * @param {Stave} stave
   */
  card(sentence, stave) {
    const { source, speaker, confidence } = sentence;
    const texts = stave.lanes.map(({ side, line, rtl }) => {
      const button = element("button", {
        type: "button",
        className: "play",
        "aria-label": side === "source" ? "Play the original" : "Play the translation",
        hidden: !this.players[side],
        onclick: () => this.play(side, line),
      });
      return element("div", { className: side, dir: rtl ? "rtl" : "ltr" }, button, paragraph(line));
    });
    return element(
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
      element("div", { className: "texts" }, ...texts),
      stave.node,
    );
  }

  /**
   * @param {Side} side
   * @param {Line | Word | undefined} part
   */
  play(side, part) {
    const player = this.players[side];
    if (!player || !timed(part)) return;
    player.currentTime = part.start;
    this.until = part.end;
    player.play().catch(() => {}); // A later click has interrupted this one.
  }

  /**
   * Keeps the playhead and the page with the sound, and stops where `play` asked.
   * @param {Side} side
   */
  follow(side) {
    const player = /** @type {HTMLMediaElement} */ (this.players[side]);
    const turn = (this.turn = {});
    /** @type {(typeof this.cards)[number] | undefined} */
    let card;
    const step = () => {
      const now = player.currentTime;
      if (turn === this.turn && now >= (this.until ?? Infinity) - 0.008) player.pause();
      if (turn !== this.turn || player.paused) {
        if (turn === this.turn) this.until = undefined;
        return card?.stave.point(side, null);
      }
      const holds = (/** @type {{sentence: Sentence}} */ { sentence: { [side]: line } }) =>
        timed(line) && line.start <= now && now < line.end;
      const current = card && holds(card) ? card : this.cards.find(holds);
      if (current !== card) card?.stave.point(side, null);
      const followed = this.until === undefined && (!this.last || this.near.has(this.last));
      if (current !== card && followed) current?.node.scrollIntoView({ block: "nearest" });
      card = current;
      if (card) this.last = card.stave;
      card?.stave.point(side, now);
      setTimeout(step, 12);
    };
    step();
  }
}

/**
 * A line about the document: its languages, length and models.
 * @param {Overview} overview
 */
export function summary({ media, models, sentences }) {
  const [from, to] = SIDES.map((side) => {
    const tags = new Set(sentences.flatMap((sentence) => sentence[side]?.language ?? []));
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
