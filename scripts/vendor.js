// Bundles the libraries that the web pages ship with, at the versions in package.json.

import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const FOLDER = "src/vivavoce/server/static/vendor";
const LIBRARIES = ["preact", "@preact/signals", "@preact/signals-core", "htm"];
const read = (path) => readFileSync(path, "utf8");

buildSync({
  stdin: { contents: read(`${FOLDER}/preact.d.ts`), loader: "ts", resolveDir: "." },
  outfile: `${FOLDER}/preact.js`,
  banner: { js: "// Made by `npm run vendor`. See LICENSES.txt." },
  bundle: true,
  format: "esm",
  minify: true,
});

const licences = LIBRARIES.map((name) => {
  const { version } = JSON.parse(read(`node_modules/${name}/package.json`));
  return `${name} ${version}\n\n${read(`node_modules/${name}/LICENSE`).trim()}\n`;
});
writeFileSync(`${FOLDER}/LICENSES.txt`, licences.join("\n\n"));
