import { execFileSync } from "node:child_process";
import { mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Instance, Task } from "../src/api/schema";
import { Farm } from "./farm";
import { accessible, button, choose, expect, field, link, notices, rewrite, submit, test } from "./fixtures";
import { notes, startRun, typo, wireguard } from "./furnished";

test("a selector filters, and a bulk action names and takes only what is shown", async ({ page, farm, faults }) => {
  faults.allow(/422.*api\/instances\?selector/);
  await farm.sf("create", "-n", "3", "--runtime", "sim", "--name", "shop", "--tag", "qa");
  await farm.sf("create", "-n", "2", "--runtime", "sim", "--name", "bank");
  await page.goto(await farm.link("androids"));
  await button(page, "Table").click();
  const names = page.getByRole("table").getByRole("link");
  await field(page, "Choose shop-1").click();
  await field(page, "Choose bank-4").click({ modifiers: ["Shift"] });
  await expect(page.getByText("4 chosen")).toBeVisible();
  await accessible(page);

  await field(page, "Filter").fill("BANK");
  await expect(names).toHaveText(["bank-4", "bank-5"]);
  await field(page, "Filter").fill("tag:qa,!");
  await expect(page.getByText("subtracts nothing")).toBeVisible();
  await field(page, "Filter").fill("tag:qa,!2");
  await expect(names).toHaveText(["shop-1", "shop-3"]);
  await farm.sf("set", "5", "tags=qa");
  await expect(names).toHaveText(["shop-1", "shop-3", "bank-5"]);

  await choose(page, "Actions", "Change tags…");
  await submit(page, "Change", { Add: "Old", Remove: "" });
  await expect(page.getByRole("cell", { name: /old/ })).toHaveCount(2);
  await choose(page, "Actions", "Delete…");
  await expect(page.getByRole("dialog").getByRole("listitem")).toHaveText(["1 shop-1", "3 shop-3"]);
  await expect(button(page, "Delete")).not.toBeFocused();
  await submit(page, "Delete");
  await expect(names).toHaveText(["bank-5"]);
  expect((await farm.sf("ls", "-q")).split("\n")).toEqual(["2", "4", "5"]);
});

test("a confirmation does not delete the Android that has since got the id", async ({ page, farm }) => {
  await farm.sf("create", "--runtime", "sim", "--name", "old");
  await page.goto(await farm.link("androids"));
  await choose(page, "Actions for old", "Delete…");
  await farm.sf("rm", "1", "--yes");
  await farm.sf("create", "--runtime", "sim", "--name", "new");
  await expect(page.locator(".tile")).toContainText("new");
  await submit(page, "Delete");
  await expect(page.getByRole("alert")).toContainText("has been deleted meanwhile");
  expect((await farm.json<Instance>("info", "1")).name).toBe("new");
});

test("a refused form says why and keeps what was typed", async ({ page, farm, faults }) => {
  faults.allow(/422.*api\/instances\/1/);
  await farm.boot(1);
  await page.goto(await farm.link("android/1/settings"));
  await field(page, "Notes").fill("for checkout");
  await field(page, "Width").fill("7");
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText(/width/i);
  await farm.sf("set", "1", "tags=meanwhile");
  await field(page, "Width").fill("720");
  await button(page, "Save").click();
  await expect(notices(page)).toContainText("Saved");
  expect((await farm.json<Instance>("info", "1")).spec).toMatchObject({ notes: "for checkout", width: 720, tags: ["meanwhile"] });

  await button(page.getByRole("main"), "Dark theme").click();
  await expect.poll(() => farm.sf("shell", "1", "--", "cmd", "uimode", "night")).toContain("yes");
  await choose(page, "Actions", "Run a command…");
  await submit(page, "Run", { Command: "echo $((6 * 7)) | cat" });
  await expect(page.getByRole("dialog", { name: "Tasks" }).locator("pre")).toHaveText("42");
});

test("a stuck run is resumed, skipped and aborted", async ({ page, farm }) => {
  await farm.boot(3);
  const text = `timeouts: {step: 1}\nsteps:\n  - tap: "desc:New note"\n`;
  const run = await startRun(farm, { name: "stuck", text, selector: "all", attend: true });
  await page.goto(await farm.link());
  await link(page, "run stuck on Android 1").click();
  const card = (id: number) => page.locator(".card").filter({ hasText: `android-${id} needs you` });
  await expect(card(3)).toContainText("New note");
  await accessible(page);

  await farm.sf("app", "launch", "1", notes);
  await button(card(1), "Resume").click();
  await button(card(2), "Skip the step").click();
  await button(card(3), "Abort").click();
  await expect(page.getByRole("dialog")).toContainText("android-3");
  await submit(page, "Abort");
  await expect(page.getByText("1 failed, 2 passed")).toBeVisible();
  expect((await farm.json<{ tasks: Task[] }>("tasks")).tasks.find(({ id }) => id === run)?.failed).toEqual([3]);
});

test("the editor marks mistakes as they are typed, and loses nothing", async ({ page, farm }) => {
  await farm.sf("auto", "flows", "save", "checkout", await farm.file("flow.yaml", typo.replaceAll("\n", "\r\n")));
  await page.goto(await farm.link("automation/flows/checkout"));
  await expect(page.getByText("Valid")).toBeVisible();
  await expect(page.getByText("Not saved")).toBeHidden();
  const editor = page.getByRole("textbox", { name: "checkout" });
  await rewrite(page, "steps:\n  - home\n  - tpa: Save\n");
  await expect(page.locator(".cm-wrong")).toHaveText("tpa");
  await expect(page.locator(".cm-problem")).toContainText('did you mean "tap"');
  await accessible(page);

  await rewrite(page, "steps:\n  - ");
  await page.keyboard.type("scro");
  await page.getByRole("option", { name: "scroll_to" }).click();
  await page.keyboard.type("Mine");
  await expect(page.getByText("Valid")).toBeVisible();
  await link(page, "Dashboard").click();
  await expect(page.getByRole("dialog")).toContainText("Leave without saving?");
  await submit(page, "Cancel");

  await farm.sf("auto", "flows", "save", "checkout", await farm.file("flow.yaml", "steps:\n  - tap: Theirs\n"));
  await expect(page.getByText("Somebody has changed this")).toBeVisible();
  await expect(editor).toContainText("Mine");
  await button(page, "Save").click();
  await submit(page, "Overwrite");
  await expect(page.getByText("Not saved")).toBeHidden();
  expect(await farm.sf("auto", "flows", "show", "checkout")).toBe("steps:\n  - scroll_to: Mine");

  await farm.sf("auto", "flows", "save", "checkout", await farm.file("flow.yaml", "steps:\n  - tap: Later\n"));
  await expect(editor).toContainText("Later");
  await link(page, "Dashboard").click();
  await expect(page.getByRole("heading", { name: "Dashboard" })).toBeVisible();
});

test("values, pools and schedules", async ({ page, farm }) => {
  await page.goto(await farm.link("automation/values"));
  await button(page, "Store a value").click();
  await submit(page, "Store", { Name: "city", Value: "Köln" });
  await expect(page.getByRole("cell", { name: "Köln" })).toBeVisible();
  await button(page, "Make a pool").click();
  await submit(page, "Add", { Name: "codes", Lines: "\uFEFFA1\r\n\r\n B2 \nA1" });
  await expect(notices(page)).toContainText("Added 2 lines");

  await link(page, "Schedules").click();
  await button(page, "Add a schedule").click();
  await field(page, "Flow or program").selectOption("examples/add-note");
  await submit(page, "Save", { Name: "Hourly", Variables: "title = Hi" });
  await expect(page.getByRole("cell", { name: "Every 1 h" })).toBeVisible();
  await choose(page, "Actions for Hourly", "Pause");
  await expect(page.getByRole("cell", { name: "Paused" })).toBeVisible();
  expect(JSON.stringify(await farm.json("auto", "schedule"))).toContain('"variables":{"title":"Hi"}');
});

test("profiles and gateways, and what depends on them", async ({ page, farm }) => {
  await page.goto(await farm.link("network/profiles"));
  await page.locator("input[type=file]").setInputFiles({ name: "oslo.conf", mimeType: "text/plain", buffer: Buffer.from(wireguard()) });
  await expect(page.getByRole("cell", { name: "192.0.2.10:51820" })).toBeVisible();
  await link(page, "Gateways").click();
  await button(page, "Add a gateway").click();
  await submit(page, "Save", { Name: "office" });
  await expect(page.getByRole("cell", { name: /^office oslo/ })).toBeVisible();
  await link(page, "VPN profiles").click();
  await button(page, "Remove oslo").click();
  await expect(page.getByRole("dialog")).toContainText("It is used by gateway office");
});

test("the dialog for an Android's network begins at what is set", async ({ page, farm }) => {
  await farm.sf("vpn", "import", await farm.file("oslo.conf", wireguard()));
  await farm.sf("create");
  await farm.sf("set", "1", "network.mode=vpn", "network.vpn_profile=oslo");
  await page.goto(await farm.link("android/1"));
  await choose(page, "Actions", "Change the network…");
  await submit(page, "Save");
  await expect(notices(page)).toContainText("Saved");
  expect((await farm.json<Instance>("info", "1")).spec?.network).toEqual({ mode: "vpn", vpn_profile: "oslo" });
});

test("settings, tokens and the audit log", async ({ page, farm }) => {
  await page.goto(await farm.link("settings"));
  await page.getByLabel("Find a setting").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("farm_name");
  await button(page, "Change farm_name").click();
  await submit(page, "Save", { Value: "QA lab" });
  await expect(page.getByRole("banner")).toContainText("QA lab");
  await button(page, "Change farm_name").click();
  await page.getByLabel("Go back to the default").check();
  await submit(page, "Save");
  await expect(page.getByRole("banner")).toContainText("Super Farm");

  await link(page, "Tokens and keys").click();
  await button(page, "Make a token").click();
  await submit(page, "Make", { Name: "ci" });
  const headers = { Authorization: `Bearer ${await page.getByRole("dialog", { name: "The token ci" }).locator("code").textContent()}` };
  const status = async (): Promise<number> => (await fetch(`${farm.url}/api/instances`, { headers })).status;
  expect(await status()).toBe(200);
  await page.keyboard.press("Escape");
  await button(page, "Revoke ci").click();
  await submit(page, "Revoke");
  await expect(page.getByText("No named tokens")).toBeVisible();
  expect(await status()).toBe(401);

  await link(page, "Audit log").click();
  await expect(page.getByRole("cell", { name: "DELETE /api/tokens/ci" })).toBeVisible();
  await farm.sf("auto", "values", "set", "city", "Oslo");
  await expect(page.getByRole("cell", { name: /values\/shared\/city/ })).toBeVisible();
  await button(page, "Verify").click();
  await expect(page.getByText("The log is intact")).toBeVisible();
});

test("the theme follows the system until one is chosen", async ({ page, farm }) => {
  const background = (): Promise<number> => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto(await farm.link());
  await expect(button(page, "Light theme")).toBeVisible();
  expect(await background()).toBeLessThan(50);
  await button(page, "Light theme").click();
  await page.reload();
  await expect.poll(background).toBeGreaterThan(200);
});

test("a device is attached once it trusts our key, and gets a reverse port", async ({ page, farm }) => {
  // Another farm's ADB port stands for the phone.
  const other = await Farm.create();
  try {
    await other.boot(1);
    const { serial } = await other.json<Instance>("info", "1");
    const key = join(farm.home, ".android", "adbkey");
    await mkdir(dirname(key));
    execFileSync("adb", ["keygen", key], { env: { PATH: process.env.PATH, HOME: farm.home }, stdio: "ignore" });

    const theirs = await page.context().newPage();
    await theirs.goto(await other.link("settings/tokens"));
    await button(theirs, "Trust a key").click();
    await submit(theirs, "Trust", { "Public key": await readFile(`${key}.pub`, "utf8"), Name: "neighbour" });
    await expect(button(theirs, "Remove neighbour")).toBeVisible();
    await theirs.close();

    await page.goto(await farm.link("androids"));
    await button(page, "Attach phones").click();
    await submit(page, "Attach", { Devices: serial });
    await expect(page.locator(".tile .glass[data-way]")).toBeVisible();
    await page.goto(`${farm.url}/#/android/1/network`);
    await button(page, "Add a port").click();
    await submit(page, "Add", { "Port on the Android": "8080", Server: new URL(farm.url).host });
    await expect(page.getByRole("cell", { name: "127.0.0.1:8080" })).toBeVisible();
    await page.goto("about:blank");
  } finally {
    await other.remove();
  }
});

test("a farm whose cluster cannot be read says why, and a pod has settings for its node", async ({ page, farm }) => {
  await farm.sf("config", "set", "kubernetes.kubeconfig", "/no/such/kubeconfig");
  await farm.sf("config", "set", "kubernetes.sidecar_image", "lab.invalid/sidecar");
  await farm.sf("create", "--runtime", "kubernetes", "--node-selector", "disk=ssd");
  await page.goto(await farm.link("android/1/settings"));
  await expect(field(page, "Labels of its node")).toHaveValue("disk=ssd");
  await page.goto(await farm.link("system"));
  await expect(page.getByText("the kubeconfig /no/such/kubeconfig cannot be used")).toBeVisible();

  const nodes = [
    { name: "node1", cpus: 16, memory_mb: 65536, estimate: 30, limited_by: "cpu" },
    { name: "node2", cpus: 16, memory_mb: 65536, estimate: 0, unfit: "it is not ready" },
  ];
  await page.route("**/api/system/capacity*", async (route) => {
    await route.fulfill({ json: { ...(await (await route.fetch()).json()), cluster: { estimate: 30, running: 0, nodes } } });
  });
  await page.reload();
  await expect(page.getByRole("table", { name: "Nodes" }).getByRole("row")).toHaveText([
    /Node/,
    /30, limited by cpu/,
    /it is not ready.*None/,
  ]);
  await accessible(page);
});
