// Takes that the server does not have yet. They are kept in the browser, across reloads too, and
// sent in order until it has.

import { persistently, request } from "../lib/api.js";
import { guardUnload } from "../lib/state.js";
import { counted, sentenceCase } from "../lib/text.js";
import { download } from "../lib/widgets.js";
import { html, signal } from "../vendor/preact.js";

/**
 * @typedef {object} Unsent
 * @property {string} id the take's, which lets it be sent twice. Ids sort by age.
 * @property {string} collection
 * @property {string} speaker
 * @property {number} prompt
 * @property {Blob} sound
 * @property {string} [refusal] why the server would not have it
 */

const STORE = "takes";
const LEAST_BYTES_PER_MS = 4; // A slower upload is begun again.

export const unsent = signal(/** @type {Unsent[]} */ ([]));

/** Each is awaited when a take has arrived, before that leaves the outbox. */
export const deliveryListeners = /** @type {Set<() => Promise<unknown>>} */ (new Set());

let flushing = false;

/** @param {Omit<Unsent, "id">} fields */
export async function enqueue(fields) {
  const hex = (/** @type {number} */ number, /** @type {number} */ digits) =>
    Math.floor(number).toString(16).padStart(digits, "0");
  const take = { ...fields, id: hex(Date.now(), 11) + hex(Math.random() * 16 ** 5, 5) };
  unsent.value = [...unsent.value, take];
  await inDatabase((store) => store.put(take));
  await flush();
}

/** @param {Unsent} take */
function discard({ id }) {
  unsent.value = unsent.value.filter((take) => take.id !== id);
  return inDatabase((store) => store.delete(id));
}

/**
 * @param {Unsent} take
 * @param {string} [refusal]
 */
function setRefusal({ id }, refusal) {
  unsent.value = unsent.value.map((take) => (take.id === id ? { ...take, refusal } : take));
}

async function flush() {
  if (flushing) return;
  flushing = true;
  for (let take; (take = unsent.value.find(({ refusal }) => !refusal)); ) await deliver(take);
  flushing = false;
}

/** @param {Unsent} take */
async function deliver(take) {
  const { id, collection, speaker, prompt, sound } = take;
  const form = new FormData();
  form.append("file", sound, "take.wav");
  for (const [name, value] of Object.entries({ take: id, speaker, prompt })) {
    form.append(name, String(value));
  }
  const settings = { timeoutMs: 20_000 + sound.size / LEAST_BYTES_PER_MS };
  try {
    await persistently(() =>
      request(`/v1/collections/${collection}/takes`, "POST", form, settings),
    );
  } catch (error) {
    return setRefusal(take, /** @type {Error} */ (error).message);
  }
  await Promise.allSettled([...deliveryListeners].map((listener) => listener()));
  await discard(take);
}

/**
 * @param {IDBRequest} request
 * @returns {Promise<any>}
 */
const completion = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/**
 * Where the browser stores nothing, takes stay in memory, and it asks before it closes the page.
 * @param {(store: IDBObjectStore) => IDBRequest} act
 */
async function inDatabase(act) {
  try {
    if (!database) {
      const opening = indexedDB.open("vivavoce.outbox");
      opening.onupgradeneeded = () => opening.result.createObjectStore(STORE, { keyPath: "id" });
      database = completion(opening);
    }
    return await completion(
      act((await database).transaction(STORE, "readwrite").objectStore(STORE)),
    );
  } catch (error) {
    console.warn(error);
  }
}

/** Says what is not saved yet, and offers a way out for each take that was refused. */
export function Outbox() {
  const refused = unsent.value.filter((take) => take.refusal);
  const waiting = unsent.value.length - refused.length;
  return html`
    <p class="muted" id="unsent" role="status">
      ${waiting > 0 && `Sending ${counted(waiting, "take")}… The browser keeps them until they are saved.`}
    </p>
    <ul class="list">${refused.map(RefusedTake)}</ul>
  `;
}

/** @param {Unsent} take */
function RefusedTake(take) {
  const { speaker, prompt, sound, refusal = "" } = take;
  const retry = () => {
    setRefusal(take);
    return flush();
  };
  const save = () => download(URL.createObjectURL(sound), `${speaker} ${prompt + 1}.wav`);
  return html`
    <li key=${take.id}>
      <span class="name error" role="alert">
        Prompt ${prompt + 1} by <bdi>${speaker}</bdi> is not saved. ${sentenceCase(refusal)}
      </span>
      <button class="small" onClick=${retry}>Send again</button>
      <button class="small" onClick=${save}>Download</button>
      <button class="small" onClick=${() => confirm("Delete this take?") && discard(take)}>Delete</button>
    </li>
  `;
}

guardUnload(() => unsent.value.length > 0);
inDatabase((store) => store.getAll()).then((kept = []) => {
  unsent.value = [...kept, ...unsent.value];
  return flush();
});
