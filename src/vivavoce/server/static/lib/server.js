// What the server offers. Pages start once it is known.

import { ask, persistently } from "./api.js";

/** @type {import("./types.js").Capabilities} */
export const server = await persistently(() => ask("/v1/languages"));
