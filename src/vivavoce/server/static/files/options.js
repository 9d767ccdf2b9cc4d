// A job's options, in the page's words. The server says which it takes, and their usual values.

/**
 * @typedef {object} Option
 * @property {string} label
 * @property {Record<string, string>} [choices]
 * @property {"number" | "time" | "text"} [kind] of a field that is typed
 * @property {string} [hint]
 * @property {boolean} [dubbing] it means nothing for a transcript
 */

/** @type {Record<string, Option>} */
export const OPTIONS = {
  quality: { label: "Quality", choices: { fast: "Fast", balanced: "Balanced", best: "Best" } },
  timing: {
    label: "Timing",
    choices: { synced: "In step with the original", natural: "At the voice's own pace" },
    dubbing: true,
  },
  background: {
    label: "Background",
    choices: {
      keep: "Only music and effects",
      between: "The original, between sentences",
      duck: "The original, quieter under the dub",
      none: "None",
    },
    dubbing: true,
  },
  loudness: { label: "Loudness in LUFS", kind: "number", hint: "As the original", dubbing: true },
  prosody: {
    label: "Delivery",
    choices: {
      full: "Keep stress, pauses and pace",
      duration: "Keep only durations",
      off: "Neutral",
    },
    dubbing: true,
  },
  subtitles: {
    label: "Subtitles show",
    choices: { target: "The translation", source: "The original", both: "Both" },
    dubbing: true,
  },
  style: {
    label: "Subtitle style",
    choices: { default: "Standard", netflix: "Netflix", bbc: "BBC" },
  },
  speakers: { label: "People speaking", kind: "number", hint: "Detect" },
  denoise: {
    label: "Allow for noise",
    choices: { auto: "When it is heard", on: "Always", off: "Never" },
  },
  track: { label: "Sound track", kind: "number", hint: "Automatic" },
  start: { label: "Begin at", kind: "time", hint: "0:00" },
  end: { label: "Stop at", kind: "time", hint: "The end" },
  prompt: { label: "Names that are said", kind: "text", hint: "Siobhan, Oaxaca" },
};

/**
 * Files that go with an upload. Those that are `single` belong to one recording.
 * @type {Record<string, {label: string, hint: string, single?: boolean, dubbing?: boolean}>}
 */
export const ATTACHMENTS = {
  glossary: { label: "Glossary", hint: "Terms and their translations, as a sheet" },
  phrasebook: { label: "Phrasebook", hint: "Approved sentences", dubbing: true },
  script: { label: "Script", hint: "What was said, as text or subtitles", single: true },
  translation: {
    label: "Your translation",
    hint: "As subtitles, text or a sheet",
    single: true,
    dubbing: true,
  },
  background_file: {
    label: "Music and effects",
    hint: "Your own track without voices",
    single: true,
    dubbing: true,
  },
  style_file: { label: "Subtitle rules", hint: "Your own style" },
};

/** @type {Record<string, {label: string}>} */
const FIELDS = { language: { label: "From" }, to: { label: "Into" }, ...OPTIONS, ...ATTACHMENTS };

/**
 * The server names a field as `language`, or begins with it. The page calls it by its label.
 * @param {string} message
 */
export const pageTerms = (message) =>
  message.replace(/`(\w+)`|^(\w+)(?=: | must )/g, (whole, quoted, leading) => {
    const name = quoted ?? leading;
    return Object.hasOwn(FIELDS, name) ? `“${FIELDS[name].label}”` : whole;
  });
