import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { button, colourOf, drop, expect, field, link, submit, test } from "./fixtures";
import { sample } from "./samples";

test("a dropped picture is fed to cameras, which are muted and stopped one by one", async ({ page, farm }) => {
  await farm.boot(2);
  await page.goto(await farm.link("media/files"));
  await drop(page.locator(".drop-zone"), "Drop to add", { "red.png": await readFile(sample("red.png")) });
  await button(page, "Play red.png").click();
  await expect(field(page, "Source")).toHaveValue("red.png");
  await submit(page, "Play");
  await link(page, "Cameras").click();
  const fed = page.getByRole("img", { name: "Fed to android-2" });
  await expect(fed).toHaveJSProperty("width", 640);
  expect((await colourOf(fed)).map((channel) => Math.round(channel / 255))).toEqual([1, 0, 0]);

  await button(page, "Mute all but android-1").click();
  await expect(button(page, "Mute android-2")).toHaveAttribute("aria-pressed", "true");
  await expect(button(page, "Mute android-1")).toHaveAttribute("aria-pressed", "false");
  await button(page, "Stop feeding android-2").click();
  await expect(page.locator(".cameras li")).toHaveCount(1);
});

test("the stream key shows only when asked for, and can be replaced", async ({ page, farm }) => {
  await page.goto(await farm.link("media/stream"));
  await button(page, "Show the key").click();
  const shown = page.locator(".copyable code").nth(1);
  const first = await shown.innerText();
  await button(page, "Replace the key").click();
  await submit(page, "Replace");
  await expect(shown).not.toHaveText(first);
  expect(await readFile(join(farm.home, "secrets", "rtmp-key"), "utf8")).toContain(await shown.innerText());
});
