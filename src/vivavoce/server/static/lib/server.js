// What the server offers. Pages start once it is known.

import { ask, locked, persistently } from "./api.js";

/** @type {import("./types.js").Capabilities} */
export const server = await persistently(() => ask("/v1/languages")).catch((error) => {
  if (!locked.value) throw error;
  // Only the API page is shown then, and the form that asks for the token.
  return { sources: [], targets: [], names: {}, options: {}, attachments: [], limits: {} };
});
