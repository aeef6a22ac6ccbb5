import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Farm } from "./farm";
import { accessible, button, choose, expect, field, link, notices, submit, test } from "./fixtures";

const write = (farm: Farm, id: number, text: string) => farm.sf("shell", String(id), "--", "sh", "-c", `echo ${text} >/sdcard/mark`);
/** Gives "" for as long as the Android is not booted. */
const mark = (farm: Farm, id: number) => farm.sf("shell", String(id), "--", "cat", "/sdcard/mark").catch(() => "");

test("an Android is backed up, verified, moved and restored", async ({ page, farm }) => {
  await farm.boot(1);
  await write(farm, 1, "first");
  await page.goto(await farm.link("backups"));
  await button(page, "Back up").click();
  await submit(page, "Back up");
  await expect(notices(page)).toContainText("done");
  const [time = ""] = await readdir(join(farm.home, "backups", "android-1"));
  const menu = `Actions for android-1/${time}`;
  await choose(page, menu, "Verify");
  await expect(page.getByRole("cell", { name: /^Verified/ })).toBeVisible();

  const [download] = await Promise.all([page.waitForEvent("download"), choose(page, menu, "Download")]);
  await choose(page, menu, "Remove…");
  await submit(page, "Remove");
  await expect(page.getByText("No backups yet")).toBeVisible();
  await page.locator("input[type=file]").setInputFiles(await download.path());

  await write(farm, 1, "second");
  await choose(page, menu, "Restore…");
  await field(page, "Restore it").selectOption({ label: "Over android-1 (1)" });
  await expect(page.getByText("Stop it first")).toBeVisible();
  await accessible(page);
  await farm.sf("stop", "1");
  await submit(page, "Replace the data");
  await expect(page.locator(".task[open] summary")).toContainText("Done");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("cell", { name: "Before a restore" })).toBeVisible();
  await farm.sf("start", "1");
  expect(await mark(farm, 1)).toBe("first");

  const archive = join(farm.home, "backups", "android-1", time, "data.tar.zst");
  await writeFile(archive, (await readFile(archive)).reverse());
  await choose(page, menu, "Verify");
  await expect(page.getByRole("cell", { name: /^Damaged/ })).toBeVisible();
});

test("a farm backup with secrets takes a passphrase, and its restore says what it did", async ({ page, farm }) => {
  await farm.sf("auto", "flows", "save", "kept", await farm.file("kept.yaml", "steps: [home]\n"));
  await farm.boot(1);
  await write(farm, 1, "moved");
  await page.goto(await farm.link("backups/farm"));
  await button(page, "Back up").click();
  await page.getByLabel("Include secrets").check();
  await submit(page, "Back up", { Passphrase: "correct horse", "Passphrase again": "correct hose" });
  await expect(page.getByRole("alert")).toContainText("differ");
  await submit(page, "Back up", { "Passphrase again": "correct horse" });
  await expect(page.getByText("with its secrets")).toBeVisible();
  await farm.sf("auto", "flows", "rm", "kept");
  await farm.sf("rm", "1", "--yes"); // which backs its data up

  await button(page, /^Actions for farm/).click();
  await expect(page.getByRole("menuitem")).toHaveText(["Restore…", "Verify…", "Remove…"]);
  await page.getByRole("menuitem", { name: "Restore…" }).click();
  await page.getByLabel("Bring the Androids' data").check();
  await submit(page, "Restore", { Passphrase: "correct horse" });
  await expect(page.getByRole("listitem").filter({ hasText: "kept" })).toContainText("Taken");
  await accessible(page);
  expect(await farm.sf("auto", "flows", "show", "kept")).toContain("home");
  await farm.sf("start", "1");
  expect(await mark(farm, 1)).toBe("moved");
});

test("pruning shows what would go first, and a snapshot gives others its state", async ({ page, farm }) => {
  await farm.boot(2);
  for (const _ of [1, 2]) await farm.sf("backup", "create", "1");
  await page.goto(await farm.link("backups"));
  await button(page, "Prune").click();
  await submit(page, "Show what would go", { "Keep of each": "1" });
  await expect(page.getByRole("heading", { name: "Remove 1 backup" })).toBeVisible();
  expect(await readdir(join(farm.home, "backups", "android-1"))).toHaveLength(2);
  await submit(page, "Remove");
  await expect(page.getByRole("cell", { name: "By hand" })).toHaveCount(1);

  await write(farm, 1, "signed-in");
  await link(page, "Snapshots").click();
  await button(page, "Save").click();
  await submit(page, "Save", { Name: "base" });
  await choose(page, "Actions for base", "Restore…");
  await submit(page, "Next", { Androids: "2" });
  await expect(page.getByRole("dialog").getByRole("listitem")).toHaveText(["2 android-2"]);
  await submit(page, "Replace the data");
  await expect.poll(() => mark(farm, 2)).toBe("signed-in");
  await choose(page, "Actions for base", "Create Androids from it…");
  await submit(page, "Create", { "How many": "2" });
  await expect(page.locator(".tile")).toHaveCount(4);

  await farm.sf("auto", "schedule", "add", "Nightly", "flow", "examples/add-note", "2", "--cron", "0 3 1 1 *", "--from", "base", "--yes");
  await page.goto(`${farm.url}/#/automation/schedules`);
  await choose(page, "Actions for Nightly", "Change…");
  await expect(page.getByText("are replaced by base")).toBeVisible();
  await field(page, "Start from").selectOption("");
  await submit(page, "Save");
  await expect(page.getByText("examples/add-note on 2", { exact: true })).toBeVisible();
});
