// The conformance suite imports fs.globSync, which Node has from 22 on, for a command that no test runs.
if (!("globSync" in require("node:fs"))) {
  const dataURL = (/** @type {string} */ source) => `data:text/javascript,${encodeURIComponent(source)}`;
  const fs = dataURL('export * from "node:fs"; export { default } from "node:fs"; export const globSync = undefined;');
  require("node:module").register(
    dataURL(`export const resolve = (name, from, next) =>
      name === "fs" && from.parentURL.includes("/conformance/") ? { url: ${JSON.stringify(fs)}, shortCircuit: true } : next(name, from);`),
  );
}
