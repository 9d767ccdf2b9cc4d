// The OpenAPI description as a page; the usual viewers of it load from other sites.
// @ts-nocheck

import { element } from "/viewer/viewer.js";
import { $, ask, legacyPage, mount } from "../legacy.js";

const section = await mount("/static/api/reference.html");

/** A description, with what stands between backticks as code. */
const prose = (text) =>
  text.split("`").map((part, i) => (i % 2 ? element("code", {}, part) : part));

async function enter() {
  const { info, paths, components } = await ask("/openapi.json");
  const resolved = (schema) => components.schemas[schema?.$ref?.split("/").pop()] ?? schema ?? {};
  const kind = (schema) =>
    schema.anyOf
      ?.map(kind)
      .filter((name) => name !== "null")
      .join(" or ") ??
    resolved(schema).enum?.join(" | ") ??
    (schema.items
      ? `list of ${kind(schema.items)}`
      : schema.contentMediaType
        ? "file"
        : resolved(schema).type);

  const field = ([name, schema], required) => {
    const usual =
      ![undefined, null, ""].includes(schema.default) &&
      `default ${JSON.stringify(schema.default)}`;
    const facts = [kind(schema), required && "required", usual].filter(Boolean).join(", ");
    return [
      element("dt", {}, element("code", {}, name)),
      element("dd", {}, `${facts}. ${schema.description ?? ""}`),
    ];
  };

  const entry = (path, method, { description, parameters = [], requestBody }) => {
    const [type, { schema } = {}] = Object.entries(requestBody?.content ?? {})[0] ?? [];
    const { properties = {}, required = [] } = resolved(schema);
    const fields = [
      ...parameters.flatMap((p) => field([p.name, p.schema], p.required)),
      ...Object.entries(properties).flatMap((p) => field(p, required.includes(p[0]))),
    ];
    return element(
      "details",
      {},
      element("summary", {}, element("code", {}, `${method.toUpperCase()} ${path}`)),
      element("p", {}, ...prose(description), type && ` Send it as ${type}.`),
      element("dl", {}, ...fields),
    );
  };

  $("#base-url").textContent = `${location.origin}/v1`;
  $("#reference").replaceChildren(
    ...Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => entry(path, method, operation)),
    ),
    element(
      "details",
      {},
      element("summary", {}, element("code", {}, "WS /v1/live")),
      element("p", {}, ...prose(info.description)),
    ),
  );
}

export const ApiPage = legacyPage(section, enter);
