// One document of a job: what the server has, and over it the edits that are on their way.

import { ask, persistently, poll } from "../lib/api.js";
import { batch, computed, signal } from "../vendor/preact.js";
import { Outbox } from "./outbox.js";

/** @import {Job} from "../lib/types.js" */
/** @import {Correction, Edit, Row, View} from "./types.js" */

/** @param {Job} job */
export const isBusy = (job) => job.state === "queued" || job.state === "running";

export class RemoteDocument {
  /** @param {View} view */
  constructor(view) {
    this.to = view.to;
    this.view = signal(view);
    this.job = signal(view.job);
    this.outbox = Outbox.of(`${view.job.id}.${view.to}`);
    this.outbox.onSaved = () => this.refresh();
    this.rows = computed(() =>
      this.outbox.waiting.value.reduce(withEdit, this.view.value.sentences),
    );
    /** Whether the dub has every edit. */
    this.rendered = computed(
      () => this.job.value.state === "done" && !this.outbox.waiting.value.length,
    );
  }

  /**
   * @param {string} part
   * @param {Record<string, string | number>} [query]
   */
  url(part, query = {}) {
    const pairs = Object.entries({ ...(this.to && { to: this.to }), ...query });
    const search = new URLSearchParams(pairs.map(([name, value]) => [name, `${value}`]));
    return `/v1/jobs/${this.job.peek().id}/${part}?${search}`;
  }

  /**
   * Follows the job, and the edits that are made elsewhere.
   * @param {AbortSignal} left
   */
  watch(left) {
    return poll(left, async () => {
      /** @type {Job} */
      const job = await ask(`/v1/jobs/${this.job.peek().id}`);
      if (isNewer(job, this.view.peek().job)) await this.refresh();
      else if (!isNewer(this.job.peek(), job)) this.job.value = job;
      return isBusy(this.job.peek()) || this.outbox.waiting.peek().length > 0;
    });
  }

  async refresh() {
    /** @type {View} */
    const view = await persistently(() => ask(this.url("view")));
    if (isNewer(this.view.peek().job, view.job)) return; // A later answer came first.
    // A sentence that has not changed stays the same object, so it is not drawn again.
    const known = new Map(this.view.peek().sentences.map((row) => [JSON.stringify(row), row]));
    view.sentences = view.sentences.map((row) => known.get(JSON.stringify(row)) ?? row);
    batch(() => {
      this.view.value = view;
      this.job.value = view.job;
    });
  }

  /**
   * @param {string} method
   * @param {string} part
   * @param {Omit<Edit, "key" | "method" | "path">} [rest]
   */
  send(method, part, rest) {
    return this.outbox.send({ method, path: this.url(part), ...rest });
  }

  /**
   * @param {number} id
   * @param {Correction} change
   */
  correct(id, change) {
    return this.send("PATCH", `sentences/${id}`, { id, body: change, shown: change });
  }

  /** @param {number} id */
  isLocked(id) {
    return this.outbox.waiting.value.some(({ locks }) => locks === "all" || locks?.includes(id));
  }
}

/**
 * @param {Job} one
 * @param {Job} other
 */
const isNewer = (one, other) => one.version > other.version || one.revision > other.revision;

/**
 * @param {Row[]} rows
 * @param {Edit} edit
 */
function withEdit(rows, { id, shown }) {
  if (shown === undefined) return rows;
  if (shown === null) return rows.filter((row) => row.id !== id);
  return rows.map((row) => {
    if (row.id !== id) return row;
    const { source = row.source.text, target = row.target?.text ?? "", ...rest } = shown;
    const { start = row.source.start, end = row.source.end, ...others } = rest;
    return {
      ...row,
      ...others,
      source: { ...row.source, text: source, start, end },
      target: row.target && { ...row.target, text: target },
      unsaved: true,
    };
  });
}
