import { expect, type Locator, type Page } from "@playwright/test";

const mostTabs = 150;

/** A person without a mouse. It reaches every control by the Tab key, and never sets the focus itself. */
export class Keyboard {
  readonly #page: Page;

  constructor(page: Page) {
    this.#page = page;
  }

  async keys(...keys: string[]): Promise<void> {
    for (const key of keys) await this.#page.keyboard.press(key);
  }

  async reach(target: Locator): Promise<void> {
    await expect(target).toBeVisible();
    for (let presses = 0; presses < mostTabs; presses++) {
      const way = await target.evaluate((element) => {
        const now = document.activeElement;
        if (now === element) return undefined;
        return now && now.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_PRECEDING ? "Shift+Tab" : "Tab";
      });
      if (!way) return;
      await this.keys(way);
    }
    throw new Error(`${mostTabs} presses of Tab did not reach ${target}`);
  }

  async press(target: Locator, key = "Enter"): Promise<void> {
    await this.reach(target);
    await this.keys(key);
  }

  /** Replaces a field's text or, in a list, chooses what begins so. */
  async type(target: Locator, text: string): Promise<void> {
    await this.reach(target);
    if (await target.evaluate((element) => element.tagName !== "SELECT")) await this.keys("Control+a");
    await this.#page.keyboard.type(text);
  }

  /** Taps what the Android's screen calls so, from the list of its elements. */
  async tap(label: string): Promise<void> {
    const list = this.#page.getByRole("listbox", { name: "Elements on the screen" });
    const option = list
      .getByRole("option")
      .filter({ has: this.#page.getByText(label, { exact: true }) })
      .first();
    await expect(option).toBeVisible();
    await this.reach(list);
    await expect(async () => {
      const place = await option.evaluate((element) => [...(element.parentElement?.children ?? [])].indexOf(element));
      await this.keys("Home", ...Array<string>(place).fill("ArrowDown"));
      await expect(option).toHaveAttribute("aria-selected", "true", { timeout: 1000 });
    }).toPass();
    await this.keys("Enter");
  }
}
