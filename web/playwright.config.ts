import { defineConfig } from "@playwright/test";

export default defineConfig({
  globalSetup: "./e2e/build.ts",
  forbidOnly: !!process.env.CI,
  fullyParallel: true,
  workers: 2,
  // Long, as these limits only end a test that has failed. None of them judges speed.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  use: {
    viewport: { width: 1440, height: 900 },
    actionTimeout: 30_000,
    locale: "en-GB",
    screenshot: "only-on-failure",
    launchOptions: {
      // The system's, since it has an H.264 decoder and needs no download.
      executablePath: process.env.SF_CHROMIUM ?? "/usr/bin/chromium",
      // No name leads anywhere but to this machine. farm.test stands for a farm that is not on localhost.
      args: ["--host-resolver-rules=MAP farm.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"],
    },
  },
  projects: [
    { name: "e2e", testDir: "e2e" },
    { name: "screenshots", testDir: "bench", testMatch: "screenshots.ts" },
    { name: "bench", testDir: "bench", testMatch: "speed.ts" },
  ],
});
