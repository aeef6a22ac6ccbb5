import type { Page } from "@playwright/test";
import { accessible, button, expect, field, overflows, test, violations } from "./fixtures";
import { furnish } from "./furnished";

/** Opens a page of the loaded panel, and waits until it has read what it shows. */
async function visit(page: Page, address: string): Promise<void> {
  await page.evaluate(async (hash) => {
    location.hash = hash;
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  }, `#/${address}`);
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
}

for (const [colorScheme, width] of [
  ["light", 1440],
  ["dark", 390],
] as const) {
  test(`every page is accessible and fits, ${colorScheme} at ${width} px`, async ({ page, farm, faults }) => {
    test.slow();
    faults.allow(/503.*api\/images/); // there is no Docker here
    await farm.boot(3);
    const pages = await furnish(farm);
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 850 });
    await page.goto(await farm.link());
    await expect(page.getByText("Latest runs")).toBeVisible();
    for (const address of Object.values(pages)) {
      await visit(page, address);
      await expect(page.getByText(/^(Not found|Nothing to show here|This page has failed)$/)).toBeHidden();
      expect.soft(await violations(page), address).toEqual([]);
      expect.soft(await overflows(page), address).toBe(false);
    }
    for (const key of ["t", "?", "n"]) {
      await page.keyboard.press(key);
      await expect(page.getByRole("dialog")).toBeVisible();
      await accessible(page);
      await page.keyboard.press("Escape");
    }
  });
}

test("the checks of those tests can fail", async ({ page, farm, faults }) => {
  await page.goto(farm.url);
  await accessible(page);
  await page.evaluate(() => {
    const nameless = document.querySelector("main")?.appendChild(document.createElement("button"));
    nameless?.style.setProperty("width", "5000px");
  });
  expect((await violations(page)).join()).toContain("button-name");
  expect(await overflows(page)).toBe(true);

  // The policy refuses markup from a string, and whatever lies elsewhere.
  await expect(page.evaluate(() => Object.assign(document.body, { innerHTML: "<b>" }))).rejects.toThrow(/TrustedHTML/);
  await expect(page.evaluate(() => fetch("http://127.0.0.1:9/"))).rejects.toThrow();
  await expect.poll(() => faults.unexpected.join()).toMatch(/Content Security Policy/);
  faults.allow(/TrustedHTML|Content Security Policy/);
});

const lists = {
  androids: "Create containers",
  control: "Create containers",
  leases: "Ask for a lease, and",
  "automation/runs": "Run a built-in flow",
  "automation/record": "Do a task three times",
  "automation/programs": "Record a task, then train it",
  "automation/values": "Store one for every Android",
  "automation/schedules": "Add one to run a flow",
  "automation/apps": "An admin writes one",
  "workdirs/files": "sf workdir add NAME DIR --write",
  "workdirs/agents": "ask it to fix a flow",
  "network/tunnels": "Create a container",
  "network/profiles": "An admin imports",
  "network/gateways": "An admin adds one",
  "network/logins": "Store one if",
  "apps/library": "Drop an APK",
  "media/cameras": "Add a file",
  "media/files": "Drop a video",
  "backups/androids": "Back an Android up",
  "backups/farm": "One holds",
  "backups/snapshots": "Set one Android up",
  assistant: "An admin adds a profile",
  "pilot/sessions": "Give a model a goal",
  "pilot/repair": "when an update of an app",
  "pilot/bench": "Run one for each model",
  approvals: "it asks here first",
  "access/models": "Add a profile",
  "access/secrets": "Store a password",
  "access/oauth": "a client that connects",
  "settings/tokens": "Make one for each person",
  "settings/channels": "Add a webhook",
};

test("an empty page says what to do next", async ({ page, farm }) => {
  await page.goto(await farm.link());
  await expect(page.getByText("No Androids yet")).toBeVisible();
  for (const [address, next] of Object.entries(lists)) {
    await visit(page, address);
    await expect(page.locator(".empty").getByText(next)).toBeVisible();
  }
  for (const address of ["nowhere", "android/7", "android/%E0%A4", "automation/flows/none", "workdirs/files/none"]) {
    await visit(page, address);
    await expect(page.getByRole("heading", { name: "Not found" })).toBeVisible();
  }
});

test("a page shows that it is loading, says why it failed, and tries again", async ({ page, farm, faults }) => {
  faults.allow(/status of 500/);
  await farm.boot(1);
  await page.goto(await farm.link("androids"));
  await expect(page.getByText("Booted")).toBeVisible();
  let answer: Promise<boolean>;
  await page.route("**/api/**", async (route) => {
    if (await answer) await route.fulfill({ status: 500, json: { error: { code: "internal", message: "the disk is full" } } });
    else await route.continue();
  });
  const reading = Object.keys(lists).filter((address) => address.includes("/"));
  for (const address of [
    ...reading,
    "automation/flows",
    "media/stream",
    "leases",
    "approvals",
    "access/policy",
    "system/usage",
    "system/doctor",
    "settings/farm",
    "settings/audit",
    "android/1/files",
    "android/1/settings",
  ]) {
    let fail = (_: boolean): void => {};
    answer = new Promise((resolve) => {
      fail = resolve;
    });
    await page.evaluate((hash) => Object.assign(location, { hash }), `#/${address}`);
    await expect(page.getByRole("status", { name: "Loading" }).first(), address).toBeVisible();
    fail(true);
    await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
    await expect(page.getByRole("alert").first(), address).toContainText("The disk is full");
    answer = Promise.resolve(false);
    await expect(async () => {
      await button(page, "Try again").evaluateAll((all: HTMLElement[]) => all.map((one) => one.click()));
      await expect(page.getByRole("alert")).toHaveCount(0, { timeout: 1000 });
    }).toPass();
  }
});

/** Every control that changes nothing on the farm. */
const harmless =
  /^(Choose |Filter|Grid|Table|Androids on the wall|Small|Medium|Large|Elements|Lead with |Listen|Read the screen|Copy|Pause|Clear this view|Save the matching lines|Lowest level|Video|Screenshot|Light use|Check again|Try again|Seek|Compare builds|System apps|Read again|Names$|Text$|Find|Search the text|Only in these files|Match case|Regular expression|Go to line|checkout$|dev\.superfarm\.notes$)/;

async function controls(page: Page): Promise<string[]> {
  const names = await page
    .getByRole("main")
    .locator("button, input:not([hidden]), select, textarea, [contenteditable=true]:not([aria-readonly=true])")
    .evaluateAll((all: HTMLInputElement[]) => all.map((one) => one.ariaLabel ?? one.labels?.[0]?.textContent ?? one.textContent ?? ""));
  return names.filter((name) => !harmless.test(name));
}

for (const [title, flags] of [
  ["a read-only token", []],
  ["a read-only token for one Android", ["--androids", "1"]],
] as const) {
  test(`${title} sees no control that it cannot use`, async ({ page, farm, faults }) => {
    test.slow();
    faults.allow(/503.*api\/images|404.*api\/automation\/runs/); // no Docker; a run on other Androids
    faults.allow(/404.*api\/(ai\/pilot\/sessions|bridge\/tasks)\//); // what is older than the token
    await farm.boot(3);
    const pages = await furnish(farm);
    await page.goto(await farm.link("android/1"));
    await expect(page.getByText("H.264 video")).toBeVisible();
    expect(await controls(page), "the owner's, as a control").toEqual(expect.arrayContaining(["Stop", "Back"]));

    await page.context().clearCookies();
    await page.reload();
    await field(page, "Token").fill((await farm.json<{ token: string }>("token", "create", "viewer", "--scope", "read", ...flags)).token);
    await button(page, "Sign in").click();
    await expect(page.getByText("H.264 video")).toBeVisible();
    // A request that the daemon refuses is a console error, so none is made either.
    for (const address of Object.values(pages)) {
      await visit(page, address);
      expect.soft(await controls(page), address).toEqual([]);
    }
    await page.keyboard.press("Control+k");
    await expect(page.getByRole("option", { name: /android-1/ })).toBeVisible();
    await expect(page.getByRole("option", { name: /…|Settings|Values/ })).toHaveCount(0);
  });
}

test("markup from a device, in a name or in a log is shown as text", async ({ page, farm }) => {
  const markup = "<img src=x onerror=alert(1)>";
  await farm.boot(1, "--name", markup);
  await farm.sf("auto", "run", "examples/add-note", "1", "--var", `title=${markup}`);
  await farm.sf("shell", "1", "--", "log", "-t", "<b>", markup);
  await farm.sf("shell", "1", "--", "touch", `/sdcard/${markup}`);
  await farm.sf("auto", "values", "set", "greeting", markup);
  await page.goto(await farm.link("androids"));
  const main = page.getByRole("main");
  const places = {
    androids: ".tile",
    dashboard: ".strip",
    "android/1/logs": ".log",
    "android/1/files": "table",
    "automation/values": "table",
    "android/1": "[role=listbox]",
  };
  for (const [address, place] of Object.entries(places)) {
    await visit(page, address);
    if (address === "android/1") await field(page, "Read the screen").check();
    await expect(main.locator(place).first()).toContainText(markup);
    await expect(main.locator("img")).toHaveCount(0);
  }
  await expect(page).toHaveTitle(`${markup} · Super Farm`);
});
