import { test as base, expect, type Locator, type Page } from "@playwright/test";
import axe from "axe-core";
import { Farm } from "./farm";

export { expect };

/** What went wrong in a page: console errors, exceptions, and requests to anywhere but the farm. */
export class Faults {
  readonly #seen: string[] = [];
  // A screen that is pointed at is read again by a timer, which can meet the Android as it goes down.
  readonly #allowed: RegExp[] = [/status of 409 .*\/screen\?selectors=true/];

  watch(page: Page, farm: Farm): void {
    page.on("console", (message) => message.type() === "error" && this.#seen.push(`${message.text()} at ${message.location().url}`));
    page.on("pageerror", (error) => this.#seen.push(error.stack ?? error.message));
    page.on("request", (request) => {
      const { port, protocol } = new URL(request.url());
      if (protocol.startsWith("http") && port !== new URL(farm.url).port) this.#seen.push(`a request to ${request.url()}`);
    });
  }

  /** The browser logs every refused request, so a test that provokes one names it. */
  allow(pattern: RegExp): void {
    this.#allowed.push(pattern);
  }

  get unexpected(): string[] {
    return this.#seen.filter((fault) => !this.#allowed.some((pattern) => pattern.test(fault)));
  }
}

/** Each test has a farm of its own, and fails on any fault in its page. */
export const test = base.extend<{ farm: Farm; faults: Faults }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  async farm({}, use) {
    const farm = await Farm.create();
    await use(farm);
    await farm.remove();
  },
  faults: [
    async ({ page, farm }, use) => {
      const faults = new Faults();
      faults.watch(page, farm);
      await use(faults);
      expect(faults.unexpected).toEqual([]);
    },
    { auto: true },
  ],
});

/** What axe finds wrong with the page as it is now, by all its rules. */
export async function violations(page: Page): Promise<string[]> {
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const found = await page.evaluate(
    async () => (await (window as unknown as { axe: typeof axe }).axe.run({ resultTypes: ["violations"], preload: false })).violations,
  );
  return found.flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 200)} ${failureSummary}`));
}

export async function accessible(page: Page): Promise<void> {
  expect(await violations(page), page.url()).toEqual([]);
}

export const overflows = (page: Page): Promise<boolean> =>
  page.evaluate(() => document.documentElement.scrollWidth > document.documentElement.clientWidth);

export const button = (scope: Page | Locator, name: string | RegExp): Locator => scope.getByRole("button", { name, exact: true });
export const link = (scope: Page | Locator, name: string): Locator => scope.getByRole("link", { name, exact: true });
export const field = (scope: Page | Locator, label: string): Locator => scope.getByLabel(label, { exact: true });
export const notices = (page: Page): Locator => page.getByRole("region", { name: "Notices" });

export async function choose(page: Page, menu: string, item: string): Promise<void> {
  await button(page, menu).click();
  await page.getByRole("menuitem", { name: item, exact: true }).click();
}

/** Fills the open dialog, and submits it. */
export async function submit(page: Page, action: string, values: Record<string, string> = {}): Promise<void> {
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(values)) await field(dialog, label).fill(value);
  await button(dialog, action).click();
}

/** Holds files over an element until a text shows, and drops them. */
export async function drop(target: Locator, veil: string, files: Record<string, Buffer>): Promise<void> {
  const dataTransfer = await target.page().evaluateHandle(
    (contents) => {
      const transfer = new DataTransfer();
      for (const [name, bytes] of contents) transfer.items.add(new File([new Uint8Array(bytes)], name));
      return transfer;
    },
    Object.entries(files).map(([name, bytes]): [string, number[]] => [name, [...bytes]]),
  );
  await target.dispatchEvent("dragover", { dataTransfer });
  await expect(target.getByText(veil)).toBeVisible();
  await target.dispatchEvent("drop", { dataTransfer });
}

/** Replaces the editor's text. Playwright's fill selects behind the editor's back, and may type before that has noticed. */
export async function rewrite(page: Page, text: string): Promise<void> {
  await page.locator(".cm-content").press("Control+a");
  await page.keyboard.insertText(text);
}

/** The large screen, once it shows a picture that came this way. */
export const screen = (page: Page, way: "h264" | "jpeg" = "h264"): Locator => page.locator(`.screen .glass[data-way=${way}]`);

/** The large screen, once input reaches its Android. */
export const touchable = (page: Page): Locator => page.locator(".screen .glass[data-way][data-input]");

/** The mean colour of a part of a canvas, from 0 to 1 each way: what a person would see there. */
export function colourOf(canvas: Locator, part = { x: 0, y: 0, width: 1, height: 1 }): Promise<number[]> {
  return canvas.evaluate((element: HTMLCanvasElement, { x, y, width, height }) => {
    const copy = new OffscreenCanvas(32, 32).getContext("2d") as OffscreenCanvasRenderingContext2D;
    copy.drawImage(element, x * element.width, y * element.height, width * element.width, height * element.height, 0, 0, 32, 32);
    const { data } = copy.getImageData(0, 0, 32, 32);
    return [0, 1, 2].map((channel) => Math.round(data.filter((_, i) => i % 4 === channel).reduce((sum, value) => sum + value, 0) / 1024));
  }, part);
}

/** Counts the page's open sockets whose address holds some text. */
export function openSockets(page: Page): (part: string) => number {
  const open = new Set<{ url: () => string }>();
  page.on("websocket", (socket) => open.add(socket.on("close", () => open.delete(socket))));
  return (part) => [...open].filter((socket) => socket.url().includes(part)).length;
}
