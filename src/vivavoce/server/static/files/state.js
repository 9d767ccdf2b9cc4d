// The state of the Files page: the options chosen, the uploads under way, and the server's jobs.

import { ask, request, upload } from "../lib/api.js";
import { notify } from "../lib/notices.js";
import { server } from "../lib/server.js";
import { guardUnload, stored } from "../lib/state.js";
import { seconds, sentenceCase } from "../lib/text.js";
import { signal } from "../vendor/preact.js";
import { ATTACHMENTS, OPTIONS, pageTerms } from "./options.js";

/** @import {Job} from "../lib/types.js" */
/** @typedef {{key: number, name: string, share: number, stop: AbortController, error?: string}} Upload */

const DOCUMENT = /\.json$/i;
const DOCUMENT_HEAD = 10_000; // bytes, within which a document names its recording

const usualTargets = server.to?.split(",") ?? ["en"].filter((tag) => server.targets.includes(tag));

export const language = signal(server.language ?? "");
export const targets = stored("targets", usualTargets, (tags) =>
  tags.every((tag) => server.targets.includes(tag)),
);
/** Only the options that a person has set, so that a document keeps its own. */
export const chosen = signal(/** @type {Record<string, string>} */ ({}));
export const attached = signal(/** @type {Record<string, File | undefined>} */ ({}));
export const uploads = signal(/** @type {Upload[]} */ ([]));
export const jobs = signal(/** @type {Job[] | null} */ (null));

let uploadsBegun = 0;
let sending = Promise.resolve();

guardUnload(() => uploads.value.some(({ error }) => !error));

/** @param {{dubbing?: boolean}} option */
export const applies = ({ dubbing }) => !dubbing || targets.value.length > 0;

export async function refresh() {
  jobs.value = await ask("/v1/jobs");
}

/**
 * @param {Job} job
 * @param {"cancel" | "resume" | "delete"} action
 */
export async function act({ id }, action) {
  if (action === "delete") await request(`/v1/jobs/${id}`, "DELETE");
  else await request(`/v1/jobs/${id}/${action}`, "POST");
  await refresh();
}

/** @param {Upload} upload */
export function dismiss({ key, stop }) {
  stop.abort();
  uploads.value = uploads.value.filter((other) => other.key !== key);
}

/** @param {File[]} files */
export async function take(files) {
  const pairs = await paired(files);
  const extras = Object.entries(attached.value).filter(
    ([n, file]) => file && applies(ATTACHMENTS[n]),
  );
  const single = extras.find(([name]) => ATTACHMENTS[name].single);
  if (single && pairs.length > 1) {
    return notify(
      `“${ATTACHMENTS[single[0]].label}” belongs to one recording; give only that one.`,
    );
  }
  const fields = [...optionFields(), ...extras];
  for (const [file, media] of pairs) send(file, [...fields, ["file", file], ["media", media]]);
  attached.value = Object.fromEntries(extras.filter(([name]) => !ATTACHMENTS[name].single));
}

function optionFields() {
  const options = Object.entries(chosen.value).filter(([n, text]) => text && applies(OPTIONS[n]));
  const fields = options.map(([name, text]) => {
    const { kind, label } = OPTIONS[name];
    const value = kind === "time" ? seconds(text) : text;
    if (value === null) throw new Error(`“${label}” is a time, such as 90 or 1:30.`);
    return [name, `${value}`];
  });
  const all = [["language", language.value], ["to", targets.value.join()], ...fields];
  return /** @type {[string, string][]} */ (all);
}

/**
 * Each document with the recording that it names, and every other file alone.
 * @param {File[]} files
 * @returns {Promise<[File, File?][]>}
 */
async function paired(files) {
  const documents = files.filter(({ name }) => DOCUMENT.test(name));
  const others = files.filter((file) => !documents.includes(file));
  const stem = (/** @type {string} */ name) =>
    name
      .normalize()
      .replace(/\.[^.]*$/, "")
      .toLowerCase();
  const recordings = await Promise.all(
    documents.map(async (document) => {
      const head = await document.slice(0, DOCUMENT_HEAD).text();
      const path = JSON.parse(
        head.match(/"path"\s*:\s*("(?:[^"\\\n]|\\["\\/]|\\u\p{AHex}{4})*")/u)?.[1] ?? '""',
      );
      const name = path.split(/[\\/]/).at(-1);
      const named = others.find((file) => file.name === name);
      return named ?? others.find((file) => stem(file.name) === stem(name));
    }),
  );
  // One document and one file that are left over were meant as a pair. The server checks it.
  const left = others.filter((file) => !recordings.includes(file));
  const alone = recordings.filter((file) => !file).length;
  const meant = alone === 1 && left.length === 1 ? left.pop() : undefined;
  return [
    ...documents.map((file, i) => /** @type {[File, File?]} */ ([file, recordings[i] ?? meant])),
    ...left.map((file) => /** @type {[File]} */ ([file])),
  ];
}

/**
 * One after another, so that the page's other requests find a free connection.
 * @param {File} file
 * @param {[string, string | File | undefined][]} fields
 */
function send({ name }, fields) {
  const own = { key: ++uploadsBegun, name, share: 0, stop: new AbortController() };
  const update = (/** @type {Partial<Upload>} */ change) =>
    (uploads.value = uploads.value.map((one) =>
      one.key === own.key ? { ...one, ...change } : one,
    ));
  const form = new FormData();
  for (const [field, value] of fields) if (value) form.append(field, value);
  const size = fields.reduce((sum, [, value]) => sum + (value instanceof File ? value.size : 0), 0);
  const post = async () => {
    const limit = server.limits.upload_mb;
    if (size > limit * 1e6) throw new Error(`It is over the limit of ${limit} MB.`);
    own.stop.signal.throwIfAborted();
    /** @type {Job} */
    const job = await upload("/v1/jobs", form, (share) => update({ share }), own.stop.signal);
    jobs.value = [job, ...(jobs.value ?? []).filter(({ id }) => id !== job.id)];
    dismiss(own);
  };
  uploads.value = [...uploads.value, own];
  sending = sending.then(post).catch(({ message }) => {
    update({ error: sentenceCase(pageTerms(message)) });
  });
}
