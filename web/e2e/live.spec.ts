import type { Page } from "@playwright/test";
import type { Farm } from "./farm";
import { button, colourOf, drop, expect, field, link, notices, openSockets, screen, test, touchable } from "./fixtures";
import { notes } from "./furnished";

const settings = "com.android.settings";

/** Moves the mouse to the middle of what the Android's screen calls so. */
async function pointAt(page: Page, farm: Farm, element: string): Promise<void> {
  const { width, height, elements } = await farm.json<{ width: number; height: number; elements: { bounds: number[] }[] }>(
    "screen",
    "1",
    "--find",
    element,
  );
  const [left = 0, top = 0, right = 0, bottom = 0] = elements[0]?.bounds ?? [];
  expect(right).toBeGreaterThan(0);
  await moveTo(page, (left + right) / 2 / width, (top + bottom) / 2 / height);
}

async function moveTo(page: Page, x: number, y: number, steps = 1): Promise<void> {
  const box = await page.locator(".screen .glass").boundingBox();
  if (box) await page.mouse.move(box.x + x * box.width, box.y + y * box.height, { steps });
}

async function click(page: Page, farm: Farm, element: string): Promise<void> {
  await expect.poll(() => farm.sf("screen", "1", "--find", element).then(Boolean, () => false)).toBe(true);
  await pointAt(page, farm, element);
  await page.mouse.down();
  await page.mouse.up();
}

const listing = (farm: Farm) => () => farm.sf("screen", "1");

test.describe("one booted Android", () => {
  test.beforeEach(async ({ page, farm }) => {
    await farm.boot(1);
    await page.goto(await farm.link("android/1"));
    await expect(touchable(page)).toHaveAttribute("data-input", "scrcpy");
  });

  test("touch, keyboard and clipboard", async ({ page, farm, context }) => {
    await context.grantPermissions(["clipboard-read", "clipboard-write"]);
    for (const element of ["Notes", "desc:New note", "id:title"]) await click(page, farm, element);
    await page.keyboard.type("Milkk");
    await page.keyboard.press("Backspace");
    await page.keyboard.insertText(" 牛乳");
    await expect.poll(listing(farm)).toContain("Milk 牛乳");

    await page.evaluate(() => navigator.clipboard.writeText(", 2 l"));
    await page.keyboard.press("Control+v");
    await expect.poll(listing(farm)).toContain("Milk 牛乳, 2 l");
    await page.keyboard.press("Control+a");
    await page.keyboard.press("Control+c");
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe("Milk 牛乳, 2 l");

    await page.mouse.down({ button: "middle" });
    await page.mouse.up({ button: "middle" });
    await expect.poll(() => farm.front(1)).not.toBe(notes);
  });

  test("drag, wheel, pinch and rotation", async ({ page, farm }) => {
    await farm.sf("app", "launch", "1", settings);
    const top = await listing(farm)();
    await moveTo(page, 0.5, 0.8);
    await page.mouse.down();
    await moveTo(page, 0.5, 0.3, 8);
    await page.mouse.up();
    await expect.poll(listing(farm)).not.toBe(top);
    for (let turn = 0; turn < 4; turn++) await page.mouse.wheel(0, -1000);
    await expect.poll(listing(farm)).toBe(top);

    const pinches = async (): Promise<number> => (await farm.sf("shell", "1", "--", "logcat", "-d")).match(/pinch/gi)?.length ?? 0;
    expect(await pinches()).toBe(0);
    await page.keyboard.down("Control");
    await moveTo(page, 0.45, 0.45);
    await page.mouse.down();
    await moveTo(page, 0.2, 0.2, 5);
    await page.mouse.up();
    await expect.poll(pinches).toBe(1);
    await page.mouse.wheel(0, -100);
    await page.keyboard.up("Control");
    await expect.poll(pinches).toBe(2);

    await button(page, "Rotate").click();
    await expect.poll(() => screen(page).evaluate(({ clientWidth, clientHeight }) => clientWidth > clientHeight)).toBe(true);
    await click(page, farm, "Connected devices");
    await expect.poll(listing(farm)).not.toContain("Network & internet");
  });

  test("hovering shows the element, and a selector that a flow can use", async ({ page, farm, context }) => {
    await context.grantPermissions(["clipboard-read", "clipboard-write"]);
    await farm.sf("app", "launch", "1", notes);
    await pointAt(page, farm, "desc:New note");
    await expect(page.locator(".outline-name")).toHaveText('"desc:New note"');
    await page.keyboard.down("Alt");
    await page.mouse.down();
    await page.mouse.up();
    await page.keyboard.up("Alt");
    await expect(notices(page)).toContainText("Copied");
    const selector = await page.evaluate(() => navigator.clipboard.readText());
    await farm.sf("auto", "run", await farm.file("tap.yaml", `steps:\n  - tap: ${selector}\n  - assert: "id:title"\n`), "1");
    await expect(page.getByRole("option", { name: "Save" })).toBeVisible();
  });

  test("a dropped file is pushed, and can be saved again", async ({ page, farm }) => {
    await drop(screen(page), "Other files go to Download", { "a & b#1.txt": Buffer.from("Milk 1.19") });
    await expect(notices(page)).toContainText("done");
    expect(await farm.sf("shell", "1", "--", "cat", "/sdcard/Download/a & b#1.txt")).toBe("Milk 1.19");

    await link(page, "Files").click();
    await link(page, "Download").click();
    const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Save a & b#1.txt").click()]);
    expect(Buffer.concat(await (await download.createReadStream()).toArray()).toString()).toBe("Milk 1.19");
    await page.locator("input[type=file]").setInputFiles({ name: "second.txt", mimeType: "text/plain", buffer: Buffer.from("2") });
    await expect(page.getByRole("cell", { name: "second.txt", exact: true })).toBeVisible();
  });

  test("its sound is played", async ({ page, farm }) => {
    await page.evaluate(() => {
      const { start } = AudioBufferSourceNode.prototype;
      AudioBufferSourceNode.prototype.start = function (when) {
        document.body.dataset.peak = String(Math.max(...(this.buffer?.getChannelData(0) ?? [])).toFixed(2));
        start.call(this, when);
      };
    });
    const sockets = openSockets(page);
    const peak = async (): Promise<number> => Number((await page.locator("body").getAttribute("data-peak")) ?? -1);
    await button(page, "Listen").click();
    await expect.poll(peak).toBe(0);
    await farm.sf("set", "1", "sim.faults=tone");
    await expect.poll(peak).toBeGreaterThan(0.05);
    await button(page, "Listen").click();
    await expect.poll(() => sockets("/audio")).toBe(0);
  });

  test("the terminal is a real one, and logcat is live", async ({ page, farm }) => {
    await link(page, "Terminal").click();
    const rows = page.locator(".xterm-rows");
    await expect(rows).toContainText("$");
    await page.keyboard.type("sleep 600\n");
    await expect(rows).toContainText("sleep 600");
    await page.keyboard.press("Control+c");
    await expect(rows).toContainText("^C");
    await page.keyboard.type("printf '\\033[38;2;0;200;0mgr%s\\033[0m\\n' een; stty size\n");
    await expect(rows.getByText("green", { exact: true })).toHaveCSS("color", "rgb(0, 200, 0)");
    await expect(rows).toContainText(`${await rows.locator("> div").count()} `);
    await page.keyboard.type("exit 3\n");
    await expect(page.getByText("The shell ended with status 3")).toBeVisible();

    await link(page, "Logcat").click();
    const log = page.getByRole("log");
    await farm.sf("shell", "1", "--", "log", "-p", "e", "-t", "Shop", "no such cart");
    await farm.sf("shell", "1", "--", "log", "-p", "i", "-t", "Shop", "hello");
    await expect(log).toContainText("hello");
    await field(page, "Lowest level").selectOption("E");
    await expect(log).toContainText("no such cart");
    await expect(log).not.toContainText("hello");
  });
});

test("without an encoder the page says that it shows JPEG frames, and why", async ({ page, farm }) => {
  await farm.boot(1);
  await farm.sf("set", "1", "sim.faults=no-encoder");
  await page.goto(await farm.link("android/1"));
  await page.getByText("JPEG frames").click();
  await expect(page.locator(".way").getByText(/encoder/i)).toBeVisible();
  await page.getByText("JPEG frames", { exact: true }).click();
  const canvas = screen(page, "jpeg").locator("canvas");
  const launcher = await colourOf(canvas);
  await expect(touchable(page)).toBeVisible();
  await click(page, farm, "Notes");
  await expect.poll(() => colourOf(canvas)).not.toEqual(launcher);
  expect(await farm.front(1)).toBe(notes);

  await farm.sf("set", "1", "sim.faults=default");
  await farm.sf("restart", "1");
  await expect(page.getByText("H.264 video")).toBeVisible();
});

test("a browser that is not on localhost and has no TLS falls back, and says why", async ({ page, farm }) => {
  await farm.boot(1);
  const address = new URL(await farm.link("android/1"));
  address.hostname = "farm.test";
  await farm.sf("config", "set", "server.allowed_origins", address.origin);
  await page.goto(address.href);
  await page.getByText("JPEG frames").click();
  await expect(page.getByText("only on HTTPS or localhost")).toBeVisible();
});

test("streams that are off screen stop", async ({ page, farm }) => {
  await farm.boot(30);
  const sockets = openSockets(page);
  let watched: number[] = [];
  page.on("websocket", (socket) =>
    socket.on("framesent", ({ payload }) => {
      if (socket.url().includes("/frames")) watched = JSON.parse(String(payload)).ids;
    }),
  );
  await page.setViewportSize({ width: 390, height: 500 });
  await page.goto(await farm.link("androids"));
  await expect.poll(() => watched.includes(1)).toBe(true);
  expect(watched.length).toBeLessThan(7);
  await page.keyboard.press("End");
  await expect.poll(() => watched.includes(30) && !watched.includes(1)).toBe(true);

  await link(page, "android-30").click();
  await expect(screen(page)).toBeVisible();
  await expect.poll(() => [sockets("/h264"), sockets("/frames")]).toEqual([1, 0]);
  const hide = (hidden: boolean): Promise<boolean> =>
    page.evaluate(
      (value) => Object.defineProperty(document, "hidden", { value, configurable: true }).dispatchEvent(new Event("visibilitychange")),
      hidden,
    );
  await hide(true);
  await expect.poll(() => sockets("/h264")).toBe(0);
  await hide(false);
  await expect.poll(() => sockets("/h264")).toBe(1);
  await link(page, "Overview").click();
  await expect.poll(() => sockets("/h264")).toBe(0);
});

test("a recording is made by clicking and dragging on the screen", async ({ page, farm }) => {
  await farm.boot(1);
  await farm.sf("auto", "datasets", "add", "Look", "--package", settings);
  await page.goto(await farm.link("automation/record/look"));
  await button(page, "Start recording").click();
  await button(page, "Launch").click();
  const steps = page.getByRole("list", { name: "Steps" }).getByRole("listitem");
  await expect(steps).toHaveCount(1);
  await expect(screen(page)).toBeVisible();
  await click(page, farm, "Connected devices");
  await expect(steps.nth(1)).toContainText("Connected devices");
  await button(page, "Back").click();
  await expect(steps).toHaveCount(3);
  await moveTo(page, 0.5, 0.8);
  await page.mouse.down();
  await moveTo(page, 0.5, 0.3, 8);
  await page.mouse.up();
  await expect(steps.nth(3)).toContainText("Swipe up");
  await button(page, "Forget the last step").click();
  await expect(steps).toHaveCount(3);

  await page.reload();
  await expect(steps).toHaveCount(3);
  await button(page, "Discard").click();
  await button(page.getByRole("dialog"), "Discard").click();
  await expect(page.getByText("No recordings yet")).toBeVisible();
});
