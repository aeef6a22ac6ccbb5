import type { Page } from "@playwright/test";
import type { LeaseAnswer } from "../src/api/schema";
import { accessible, button, expect, field, link, notices, openSockets, screen, submit, test, touchable } from "./fixtures";
import { notes } from "./furnished";

async function signIn(page: Page, token: string): Promise<void> {
  await field(page, "Token").fill(token);
  await button(page, "Sign in").click();
}

test("an Android is leased, watched, worked on, taken back and readmitted", async ({ page, farm, faults, browser }) => {
  await farm.boot(2);
  await farm.sf("snapshot", "save", "1", "base");
  const open = (on: Page, address: string) => on.goto(`${farm.url}/#/${address}`);
  const sockets = openSockets(page);
  const dialog = page.getByRole("dialog");
  await page.goto(await farm.link("android/1/settings"));
  await field(page, "Snapshot to reset to").fill("base");
  await button(page, "Save").click();
  await expect(notices(page)).toContainText("Saved");

  // The owner's video outlasts the change of hands, and the input does not.
  await expect(touchable(page)).toBeVisible();
  const again = page.waitForEvent("websocket", (socket) => socket.url().includes("/h264"));
  const { lease } = await farm.post<LeaseAnswer>("/api/leases", { selector: "1", proof: [{ element: "No such text" }] });
  await again;
  await expect(page.getByText("You can watch, but it takes input only")).toBeVisible();
  await expect(screen(page)).toBeVisible();
  await expect.poll(() => sockets("/input/")).toBe(0);
  await expect(button(page, /^(Stop|Actions|Back|Wake)$/)).toHaveCount(0);

  // A request that the daemon refuses is a fault, so the holder's panel makes none.
  await using context = await browser.newContext();
  const holder = await context.newPage();
  faults.watch(holder, farm);
  await holder.goto(farm.url);
  const beat = holder.waitForResponse((answer) => answer.url().endsWith("/api/leases/l1?wait=1") && answer.ok());
  await signIn(holder, lease.token ?? "");
  await beat;
  await expect(holder.getByRole("navigation", { name: "Pages" }).getByRole("link")).toHaveText(["Androids", "Control wall", "Leases"]);
  await button(holder, "Check").click();
  await expect(holder.getByText("Not proven")).toBeVisible();
  await open(holder, "android/1/overview");
  await expect(touchable(holder)).toBeVisible();
  for (const [tab, text] of Object.entries({ Apps: notes, Files: "Download", Settings: "Change it now" })) {
    await link(holder, tab).click();
    await expect(holder.getByText(text).first()).toBeVisible();
  }
  await button(holder, "Actions").click();
  await expect(holder.getByRole("menuitem")).toHaveText([/command/, /file/, /link/]);
  await holder.keyboard.press("Escape");
  await holder.keyboard.press("Control+k");
  await holder.getByRole("option", { name: /Control wall/ }).click();
  await expect(holder.getByText("Input goes to android-1 alone")).toBeVisible();

  await farm.post("/api/leases/l1/attention", { reason: "<b>a code</b>" }, lease.token);
  await expect(holder.getByText("waits for an admin")).toBeVisible();
  await expect(touchable(page)).toBeVisible();
  await link(page, "Dashboard").click();
  await link(page, "The lease l1 of owner").click();
  await expect(page.getByRole("article")).toContainText("<b>a code</b>");
  await expect(page.getByRole("table", { name: "Trajectory" })).toContainText("attention");
  const saved = page.waitForEvent("download");
  await link(page, "Export").click();
  expect(await (await saved).failure()).toBeNull();
  await button(page, "Resume").click();
  await expect(touchable(holder)).toBeVisible();

  await open(page, "leases");
  await button(page, "Lend an app").click();
  await submit(page, "Lend", { Name: "notes", Package: notes });
  await button(page, "Ask for a lease").click();
  await field(dialog, "Of").selectOption("A lent app");
  await accessible(page);
  await submit(page, "Ask");
  const handle = await dialog.locator(".copyable code").innerText();
  await button(dialog, "Close").click();

  // Without its snapshot, the reset fails.
  await farm.post("/api/snapshots/base", {}, undefined, "DELETE");
  expect(faults.unexpected).toEqual([]);
  faults.allow(/status of 401|Authentication failed|\/readmit/);
  await button(page.getByRole("row", { name: /^l1 / }), "Release").click();
  await submit(page, "Release");
  await expect(holder.locator(".gate")).toContainText("The lease l1 is over");
  await signIn(holder, handle);
  await expect(holder.getByText("has no use for the panel")).toBeVisible();
  await button(page, "Try the reset again").click();
  await expect(notices(page)).toContainText("stays aside");
  await button(page, "Take as it is").click();
  await submit(page, "Take as it is");
  await expect(page.getByRole("article")).toHaveCount(0);

  await button(page, "Stop lending").click();
  await expect(dialog).toContainText("stays signed in");
  await submit(page, "Stop lending");
  await expect(page.getByRole("table", { name: "Ended" }).locator(".status")).toHaveText(["Revoked", "Released"]);
});
