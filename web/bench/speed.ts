// How the panel fares with a large farm. It prints figures, and judges no speed.
import type { Page } from "@playwright/test";
import { button, expect, test, touchable } from "../e2e/fixtures";

/** The figures of every frame that the page drew while something was done, and of the script and layout that they took. */
async function frames(page: Page, label: string, during: () => Promise<unknown>): Promise<void> {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable");
  const busy = async (): Promise<number> =>
    (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration")?.value ?? 0;
  const watch = await page.evaluateHandle(() => {
    const state = { times: [] as number[], on: true };
    requestAnimationFrame(function tick(time) {
      state.times.push(time);
      if (state.on) requestAnimationFrame(tick);
    });
    return state;
  });
  const before = await busy();
  await during();
  const times = await watch.evaluate((state) => Object.assign(state, { on: false }).times);
  const work = (((await busy()) - before) * 1000) / times.length;
  const gaps = times
    .slice(1)
    .map((time, i) => time - (times[i] ?? 0))
    .sort((a, b) => a - b);
  const at = (part: number): string => (gaps[Math.floor(part * (gaps.length - 1))] ?? 0).toFixed(1);
  const rate = (1000 * gaps.length) / gaps.reduce((sum, gap) => sum + gap, 0);
  console.log(
    `${label}: ${rate.toFixed(0)} frames a second; between frames p50 ${at(0.5)} ms, p99 ${at(0.99)} ms; ${work.toFixed(1)} ms of the page's thread for each`,
  );
}

/** Scrolls as a brisk flick of the wheel does: 1,800 pixels a second, for five seconds. */
const scroll = (page: Page): Promise<void> =>
  page.evaluate(async () => {
    for (let began = performance.now(), now = began; now - began < 5000; now = await new Promise(requestAnimationFrame))
      scrollTo(0, (now - began) * 1.8);
  });

test("a list of 1,000 Androids, 50 of them booted", async ({ page, farm }) => {
  await farm.boot(50);
  for (let made = 50; made < 1000; made += 50) await farm.sf("create", "-n", "50", "--runtime", "sim", "--tag", `lot-${made}`);
  await page.goto(await farm.link("androids"));
  await expect(page.locator(".tile .glass[data-way]").first()).toBeVisible();
  await frames(page, "grid of 1,000, scrolling", () => scroll(page));
  await button(page, "Table").click();
  await expect(page.getByRole("table")).toHaveAttribute("aria-rowcount", "1001");
  await frames(page, "table of 1,000, scrolling", () => scroll(page));
  await frames(page, "table of 1,000, scrolling while all change", () =>
    Promise.all([scroll(page), farm.sf("set", "all", "tags=changed")]),
  );
});

test("a wall of 50", async ({ page, farm }) => {
  await farm.boot(50);
  await farm.sf("app", "launch", "all", "com.android.settings");
  await page.setViewportSize({ width: 1920, height: 1080 });
  await page.goto(await farm.link("control"));
  await button(page, "Small").click();
  await button(page, "Broadcast").click();
  await expect(page.locator(".wall .glass[data-way]")).toHaveCount(49);
  await expect(page.getByText("Input goes to 50 Androids")).toBeVisible();
  await frames(page, "wall of 50, at rest", () => page.waitForTimeout(5000));

  await touchable(page).hover();
  const drawn = await page.evaluateHandle(() => {
    const count = { pictures: 0 };
    const { drawImage } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.drawImage = function (this: CanvasRenderingContext2D, ...args: unknown[]) {
      if (args[0] instanceof ImageBitmap) count.pictures++;
      Reflect.apply(drawImage, this, args);
    };
    return count;
  });
  const began = Date.now();
  await frames(page, "wall of 50, every screen changing", async () => {
    for (let turn = 0; turn < 20; turn++) {
      await page.mouse.wheel(0, turn % 10 < 5 ? 100 : -100);
      await page.waitForTimeout(400);
    }
  });
  const pictures = await drawn.evaluate((count) => count.pictures);
  expect(pictures).toBeGreaterThan(49);
  console.log(`wall of 50: ${(pictures / 49 / ((Date.now() - began) / 1000)).toFixed(1)} new pictures a second on each small screen`);
});
