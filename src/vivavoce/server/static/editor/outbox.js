// Edits on their way to the server. They go in order, are tried until it answers, and are kept
// across a reload. Each has a key, so that one which arrives twice is applied once.

import { pageTerms } from "../files/options.js";
import { persistently, RequestError, request } from "../lib/api.js";
import { notify } from "../lib/notices.js";
import { guardUnload, stored } from "../lib/state.js";
import { computed } from "../vendor/preact.js";

/** @import {Edit} from "./types.js" */

const PATIENCE_MS = 60_000; // An edit may wait for a model to load.

/** @type {Map<string, Outbox>} */
const outboxes = new Map();

guardUnload(() => [...outboxes.values()].some((outbox) => outbox.waiting.value.length));

export class Outbox {
  /** Called when the server has taken an edit, which is shown as unsaved until this returns. */
  onSaved = async () => {};
  #sending = Promise.resolve(true);

  /**
   * A document has one, which goes on sending after its page is left.
   * @param {string} name
   */
  static of(name) {
    if (!outboxes.has(name)) outboxes.set(name, new Outbox(name));
    return /** @type {Outbox} */ (outboxes.get(name));
  }

  /** @param {string} name */
  constructor(name) {
    this.none = /** @type {Edit[]} */ ([]);
    this.edits = stored(`edits.${name}`, this.none);
    this.waiting = computed(() => this.edits.value.filter((edit) => !edit.refusal));
    this.refused = computed(() => this.edits.value.filter((edit) => edit.refusal));
    for (const edit of this.waiting.peek()) this.#queue(edit);
  }

  /**
   * Resolves to whether it was saved.
   * @param {Omit<Edit, "key">} parts
   */
  send(parts) {
    const edit = { ...parts, key: crypto.getRandomValues(new Uint32Array(3)).join("-") };
    this.edits.value = [...this.edits.value, edit];
    return this.#queue(edit);
  }

  /** @param {Edit} edit */
  discard(edit) {
    const rest = this.edits.value.filter(({ key }) => key !== edit.key);
    this.edits.value = rest.length ? rest : this.none;
  }

  /** Resolves once every edit so far has its answer. */
  drained() {
    return this.#sending;
  }

  /** @param {Edit} edit */
  #queue(edit) {
    const deliver = () => this.#deliver(edit);
    return (this.#sending = this.#sending.then(deliver, deliver));
  }

  /** @param {Edit} edit */
  async #deliver(edit) {
    const settings = { headers: { "Idempotency-Key": edit.key }, timeoutMs: PATIENCE_MS };
    try {
      await persistently(() => request(edit.path, edit.method, edit.body, settings));
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      const refusal = pageTerms(error.message);
      this.discard(edit);
      // Typed text is kept, to be mended. Anything else is quickly done again.
      const typed = edit.shown?.source ?? edit.shown?.target;
      if (typed === undefined) notify(refusal);
      else this.edits.value = [...this.edits.value, { ...edit, refusal }];
      return false;
    }
    await this.onSaved().finally(() => this.discard(edit));
    return true;
  }
}
