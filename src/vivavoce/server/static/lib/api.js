// Requests to the server. A failure is a `RequestError`, in the server's own words.

import { signal } from "../vendor/preact.js";

const TIMEOUT_MS = 20_000;
const GATEWAY_STATUSES = [502, 504]; // a proxy answers for a server that is down

/** Whether the server answered the last request. */
export const reachable = signal(true);

/** Whether the server has asked for its token. */
export const locked = signal(false);

export class RequestError extends Error {
  /**
   * @param {number} status 0 if there was no answer
   * @param {{message?: string, code?: string, param?: string | null}} [details]
   */
  constructor(status, details) {
    const silent = !status || GATEWAY_STATUSES.includes(status);
    const usual = silent ? "The server cannot be reached." : `The server answered ${status}.`;
    super(details?.message ?? usual);
    this.status = silent ? 0 : status;
    this.code = details?.code;
    this.param = details?.param;
    /** The same request may succeed later. */
    this.transient = silent || status === 408 || status === 429;
  }
}

/** @typedef {{signal?: AbortSignal, timeoutMs?: number, headers?: Record<string, string>}} Settings */

/**
 * A plain object is sent as JSON. The timeout makes a frozen server look like an absent one.
 * @param {string} path
 * @param {object} [body]
 * @param {Settings} [settings]
 */
export async function request(path, method = "GET", body = undefined, settings = {}) {
  const { signal, timeoutMs = TIMEOUT_MS, headers } = settings;
  const json = body?.constructor === Object;
  const late = new AbortController();
  const timer = Number.isFinite(timeoutMs) ? setTimeout(() => late.abort(), timeoutMs) : undefined;
  const response = await fetch(path, {
    method,
    headers: { ...(json && { "Content-Type": "application/json" }), ...headers },
    body: json ? JSON.stringify(body) : /** @type {BodyInit | undefined} */ (body),
    signal: AbortSignal.any([late.signal, ...(signal ? [signal] : [])]),
  }).catch(() => null);
  clearTimeout(timer);
  signal?.throwIfAborted();
  if (!response?.ok) throw failure(response?.status ?? 0, await response?.json().catch(() => null));
  reachable.value = true;
  return response;
}

/**
 * The JSON that a request is answered with.
 * @param {Parameters<typeof request>} parts
 */
export async function ask(...parts) {
  const response = await request(...parts);
  return response.json().catch((error) => {
    throw error.name === "AbortError" ? error : failure(0); // the answer broke off
  });
}

/**
 * Posts a form and reports the share that has been sent, which `fetch` cannot do.
 * @param {string} path
 * @param {FormData} form
 * @param {(share: number) => void} onProgress
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export function upload(path, form, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    xhr.responseType = "json";
    xhr.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    xhr.onloadend = () => {
      if (signal?.aborted) reject(signal.reason);
      else if (xhr.status >= 200 && xhr.status < 300) resolve(xhr.response);
      else reject(failure(xhr.status, xhr.response));
    };
    signal?.addEventListener("abort", () => xhr.abort());
    xhr.open("POST", path);
    xhr.send(form);
  });
}

/** @param {number} ms */
export const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));

/**
 * Tries until the server answers. Only for a request that does no harm if it arrives twice.
 * @template T
 * @param {() => Promise<T>} attempt
 * @returns {Promise<T>}
 */
export async function persistently(attempt) {
  for (let waitMs = 250; ; waitMs = Math.min(2 * waitMs, 2000)) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof RequestError && error.transient)) throw error;
    }
    await sleep(waitMs);
  }
}

/**
 * Calls `step` until `signal` aborts, and sooner while it returns true. It outlasts a restart.
 * @param {AbortSignal} signal
 * @param {() => Promise<boolean | undefined>} step
 */
export async function poll(signal, step) {
  while (!signal.aborted) {
    const eager = await persistently(async () => !signal.aborted && step());
    await sleep(eager ? 250 : 1500);
  }
}

/**
 * @param {number} status
 * @param {any} [answer]
 */
function failure(status, answer) {
  const error = new RequestError(status, answer?.error);
  reachable.value = error.status !== 0;
  if (status === 401) locked.value = true;
  return error;
}
