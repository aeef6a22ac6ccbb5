import { readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vitest/config";

// `npm run dev` serves the panel on its own port, before the farm at this address.
const farm = process.env.SF_URL ?? "http://127.0.0.1:7700";

/** Vite lists the licences of scripts only. */
const fontLicence: Plugin = {
  name: "font-licence",
  generateBundle() {
    this.emitFile({
      type: "asset",
      fileName: "licence-inter.txt",
      source: readFileSync("node_modules/@fontsource-variable/inter/LICENSE"),
    });
  },
};

export default defineConfig({
  plugins: [fontLicence],
  base: "./",
  build: {
    outDir: "../internal/panel/dist",
    emptyOutDir: true,
    target: ["chrome123", "firefox130", "safari17.5"],
    // The content security policy allows no data: address and no inline script.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: "licences.txt" },
  },
  server: { proxy: { "/api": { target: farm, ws: true, changeOrigin: true, headers: { origin: farm } } } },
  test: { include: ["src/**/*.test.ts"] },
});
