// Pictures of every page, light and dark, wide and narrow, in the folder that SF_SHOTS names.
import { button, expect, field, rewrite, screen, submit, test } from "../e2e/fixtures";
import { furnish, notes, startRun } from "../e2e/furnished";
import { chooses, ScriptedModel } from "../e2e/model";

const folder = process.env.SF_SHOTS ?? "test-results/shots";
const only = new RegExp(process.env.SF_PAGES ?? "");

test("screenshots", async ({ page, farm, faults }) => {
  test.setTimeout(20 * 60_000);
  faults.allow(/api\/images/);

  async function shoot(name: string, prepare?: () => Promise<unknown>): Promise<void> {
    if (!only.test(name)) return;
    for (const [width, height] of [
      [1440, 900],
      [390, 844],
    ] as const) {
      await page.setViewportSize({ width, height });
      await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
      await page.waitForTimeout(900);
      await prepare?.();
      for (const colorScheme of ["light", "dark"] as const) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({ path: `${folder}/${name}-${width}-${colorScheme}.png` });
      }
    }
    await page.setViewportSize({ width: 1440, height: 900 });
  }
  const open = (address: string): Promise<unknown> => page.goto(`${farm.url}/#/${address}`);

  await page.goto(farm.url);
  await shoot("sign-in");
  await page.goto(await farm.link());
  await shoot("empty");
  await farm.sf("config", "set", "stream.scrcpy_max_size", "0");
  await farm.boot(8, "--name", "qa", "--tag", "qa");
  await farm.boot(2, "--name", "nightly", "--tag", "nightly", "--android", "14");
  await farm.sf("create", "-n", "2", "--runtime", "sim", "--name", "tablet", "--width", "1280", "--height", "800");
  await farm.sf("start", "11");
  const pages = await furnish(farm);
  await farm.sf("app", "launch", "4-5,11", "com.android.settings");
  await farm.sf("device", "dark-mode", "7", "on");

  for (const [name, address] of Object.entries(pages)) {
    if (!only.test(name)) continue;
    await open(address);
    const prepare = {
      async "android-screen"() {
        const box = await screen(page).boundingBox();
        await screen(page).hover({ position: { x: (box?.width ?? 0) * 0.9, y: (box?.height ?? 0) * 0.92 } });
        await expect(page.locator(".outline-name")).toBeVisible();
      },
      async "android-shell"() {
        await page.keyboard.type("ls /sdcard/Download; getprop ro.product.model\n");
        await page.waitForTimeout(300);
      },
    }[name];
    if (name === "control") await button(page, "Broadcast").click();
    await shoot(name, prepare);
  }

  await farm.sf("app", "launch", "running", "com.android.settings");
  await farm.sf("device", "dark-mode", "1,4,6,9", "on");
  await open("control/1-9");
  await button(page, "Broadcast").click();
  await shoot("wall");

  await open("androids");
  await button(page, "Table").click();
  for (const name of ["qa-2", "qa-3"]) await field(page, `Choose ${name}`).check();
  await shoot("table");
  await button(page, "Actions").click();
  await shoot("menu");
  await page.getByRole("menuitem", { name: "Delete…" }).click();
  await shoot("delete");
  for (const [name, key] of Object.entries({ create: "n", palette: "Control+k", tasks: "t", shortcuts: "?" })) {
    await page.keyboard.press("Escape");
    await expect(page.getByRole("dialog")).toBeHidden();
    await page.keyboard.press(key);
    await shoot(name);
  }

  for (const [address, menu, item] of [
    ["backups/androids", /^Actions for android/, "Restore…"],
    ["apps/matrix", "Actions for Shop", "Install…"],
    ["android/1/apps", "Actions for Shop", "Permissions…"],
    ["android/1/apps", "Actions", "Feed the camera…"],
  ] as const) {
    await open(address);
    await button(page, menu).click();
    await page.getByRole("menuitem", { name: item, exact: true }).click();
    await shoot(`ask-${item.split(/\W/)[0]?.toLowerCase()}`);
    await page.keyboard.press("Escape");
  }

  await open("automation/record/add-note");
  await button(page, "Start recording").click();
  await button(page, "Launch").click();
  for (const label of ["New note", "Title"]) await page.getByRole("option", { name: label }).first().dblclick();
  await shoot("recorder");

  await open(`automation/runs/${await startRun(farm, { name: "checkout", selector: "2", attend: true })}`);
  await expect(button(page, "Resume")).toBeVisible();
  await shoot("attention");

  using model = new ScriptedModel();
  await farm.sf("ai", "models", "add", "scripted", "--provider", "ollama", "--base-url", await model.start(), "--model", "scripted");
  await farm.sf("config", "set", "ai.pilot.max_parallel", "1");
  await open("pilot");
  for (const [label, value] of Object.entries({
    Goal: "Open the Date & time settings",
    Androids: "5,8",
    App: "com.android.settings",
    "Runs on each": "1",
    "Success check": "Set time automatically",
  })) {
    await field(page, label).fill(value);
  }
  await field(page, "Model").selectOption("scripted");
  await page.getByText("More:").click();
  await button(page, "Add a value").click();
  await shoot("pilot-form");
  const scroll = chooses("scroll down", "The list goes on.");
  const way = [scroll, scroll, chooses("tap System", "The date is a setting of the system.")];
  const last = chooses("tap Date & time", "This is the goal's screen.");
  // The Pilot backs out of the first section by itself.
  model.turns.push(chooses("tap Apps", "The clock is an app."), ...way, last, ...way, "silence");
  await button(page, "Start the session").click();
  await expect.poll(() => model.turns).toEqual([]);
  await shoot("pilot-running");
  await button(page, "Take over").click();
  await shoot("pilot-takeover", () => button(page, "Hand back").evaluate((one) => one.closest(".card")?.scrollIntoView()));
  await button(page, "Hand back").click();
  await expect(button(page, "Resume")).toBeVisible();
  await shoot("pilot-attention", () => page.evaluate(() => scrollTo(0, 0)));
  model.turns.push(last);
  await button(page, "Resume").click();
  await button(page, "Train a program").click();
  await submit(page, "Train");
  await expect(button(page, "Run this program")).toBeVisible();
  await shoot("pilot-trained");
  await open("pilot/bench");
  await field(page, "Model").selectOption("scripted");
  await field(page, "Runs in each").fill("1");
  await button(page, "Run the bench").click();
  await expect(page.locator(".task summary .status")).toHaveText("Done", { timeout: 120_000 });
  await shoot("pilot-figures");

  await open("automation/flows/checkout");
  await rewrite(
    page,
    `package: ${notes}\nsteps:\n  - launch: {fresh: true}\n  - tpa: "desc:New note"\n  - type: {text: Milk, in: "id:title"}\n  - tap: Save\n`,
  );
  await shoot("mistakes");
});
