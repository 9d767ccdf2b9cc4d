// The OpenAPI description as a page; the usual viewers of it load from other sites.

import { ask, persistently } from "../lib/api.js";
import { useVisit } from "../lib/state.js";
import { html, useSignal } from "../vendor/preact.js";

/** @typedef {Record<string, any>} Schema a part of openapi.json */

/**
 * With what stands between backticks as code.
 * @param {string} text
 */
const prose = (text = "") =>
  text.split("`").map((part, i) => (i % 2 ? html`<code>${part}</code>` : part));

export function ApiPage() {
  const description = useSignal(/** @type {Schema | null} */ (null));
  useVisit(async () => (description.value = await persistently(() => ask("/openapi.json"))));
  if (!description.value) return null;
  const { info, paths, components } = description.value;
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method })),
  );
  const tags = [...new Set(operations.map((operation) => operation.tags[0]))];
  const entries = (/** @type {string} */ tag) =>
    operations
      .filter((operation) => operation.tags[0] === tag)
      .map(
        (operation) => html`<${Operation} operation=${operation} schemas=${components.schemas} />`,
      );
  return html`
    <section id="api" aria-label="API">
      <p>
        The audio endpoints follow OpenAI's, so its clients work with${" "}
        <code>${location.origin}/v1</code> as their base URL.${" "}
        <a href="/openapi.json">openapi.json</a> describes all that is below.
      </p>
      <p class="muted">
        ${prose(
          "The examples are for a Unix shell, with a recording of yours as `talk.mp3`. Set `JOB` " +
            "or `COLLECTION` to the `id` that its creation answered with, and `VIVAVOCE_TOKEN` to " +
            "the token in the address that the server printed.",
        )}
      </p>
      ${tags.map((tag) => html`<h2>${tag}</h2><div class="panel">${entries(tag)}</div>`)}
      <h2>Live</h2>
      <div class="panel">
        <details>
          <summary><b>WS</b> <code>/v1/live</code></summary>
          <p>${prose(info.description)}</p>
        </details>
      </div>
    </section>
  `;
}

/** @param {{operation: Schema, schemas: Schema}} props */
function Operation({ operation, schemas }) {
  const { path, method, description, parameters = [], requestBody } = operation;
  const resolved = (/** @type {Schema} */ schema) =>
    schemas[schema?.$ref?.split("/").pop()] ?? schema ?? {};
  /** @type {(schema: Schema) => string} */
  const kind = (schema) => {
    const { anyOf, enum: values, items, contentMediaType, format, type } = resolved(schema);
    if (anyOf)
      return anyOf
        .map(kind)
        .filter((/** @type {string} */ name) => name !== "null")
        .join(" or ");
    if (items) return `list of ${kind(items)}`;
    return values?.join(" | ") ?? (contentMediaType || format === "binary" ? "file" : type);
  };
  const [type, content] = Object.entries(requestBody?.content ?? {})[0] ?? [];
  const { properties = {}, required = [] } = resolved(content?.schema);
  const fields = [
    ...parameters,
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      schema,
      required: required.includes(name),
    })),
  ];
  const field = (/** @type {Schema} */ { name, schema, required }) => {
    const usual =
      ![undefined, null, ""].includes(schema.default) &&
      `default ${JSON.stringify(schema.default)}`;
    const facts = [kind(schema), required && "required", usual].filter(Boolean).join(", ");
    return html`<dt><code>${name}</code></dt><dd>${facts}. ${prose(schema.description)}</dd>`;
  };
  return html`
    <details>
      <summary><b>${method.toUpperCase()}</b> <code>${path}</code></summary>
      <p>${prose(description)}</p>
      <pre>${example(operation, type, content?.example)}</pre>
      <dl>${fields.map(field)}</dl>
    </details>
  `;
}

/**
 * @param {Schema} operation
 * @param {string | undefined} type of its body
 * @param {Schema} body
 */
function example({ path, method, security, responses }, type, body = {}) {
  /** @type {Record<string, string>} */
  const values = {
    id: path.startsWith("/v1/jobs") ? "$JOB" : "$COLLECTION",
    sentence: "1",
    format: "srt",
  };
  const url = path.replace(
    /{(\w+)}/g,
    (/** @type {string} */ _, /** @type {string} */ name) =>
      values[name] ?? `$${name.toUpperCase()}`,
  );
  const answer = responses[200]?.content;
  const parts = [
    `curl ${method === "get" ? "" : `-X ${method.toUpperCase()} `}"${location.origin}${url}"`,
    security && '-H "Authorization: Bearer $VIVAVOCE_TOKEN"',
    ...(type === "application/json"
      ? ['-H "Content-Type: application/json"', `-d '${JSON.stringify(body)}'`]
      : Object.entries(body).map(([name, value]) => `-F ${name}=${value}`)),
    answer && !answer["application/json"] && "-o answer",
  ];
  return parts.filter(Boolean).join(" \\\n  ");
}
