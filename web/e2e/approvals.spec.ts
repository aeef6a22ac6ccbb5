import type { Locator, Page } from "@playwright/test";
import type { CallResult } from "../src/api/schema";
import { agentOf } from "./agent";
import { accessible, button, expect, link, submit, test } from "./fixtures";
import { notes } from "./furnished";

const card = (page: Page, { approval }: CallResult): Locator => page.getByRole("article", { name: `Request ${approval}`, exact: true });
const top = async (element: Locator): Promise<number | undefined> => (await element.boundingBox())?.y;

test("the inbox stands still while requests come and are answered", async ({ page, farm }) => {
  await farm.boot(3);
  const agent = await agentOf(farm);
  const stop = await agent("stop_androids", { selector: "1" });
  const wipe = await agent("delete_androids", { selector: "2-3" });
  await page.goto(await farm.link("approvals"));
  await expect(link(page, "Approvals 2")).toBeVisible();
  await expect(card(page, stop).getByRole("timer")).toContainText(/Expires in [45]:\d\d/);
  const places = [await top(card(page, stop)), await top(card(page, wipe))];

  const launch = await agent("launch_app", { selector: "2", package: notes });
  await expect(page.getByRole("article").last()).toHaveAccessibleName(`Request ${launch.approval}`);
  await button(card(page, stop), "Approve").click();
  await expect(card(page, stop)).toContainText("by owner");
  await expect.poll(async () => (await farm.json<{ state: string }>("info", "1")).state).toBe("stopped");
  expect([await top(card(page, stop)), await top(card(page, wipe))]).toEqual(places);

  await expect(button(card(page, wipe), /remember/)).toHaveCount(0);
  await button(card(page, wipe), "Approve").click();
  await expect(page.getByRole("dialog").getByRole("listitem")).toHaveText([/android-2/, /android-3/]);
  await submit(page, "Cancel");
  await button(card(page, wipe), "Deny…").click();
  await submit(page, "Deny", { Reason: "they hold our logins" });
  await expect(card(page, wipe)).toContainText("Denied");
  expect((await agent("wait_for_task", { task_id: wipe.handle }, 20)).text).toContain("they hold our logins");
  await accessible(page);

  await button(page, "Denied").click();
  await expect(page.getByRole("table", { name: "History" }).locator("tbody tr")).toHaveText([/Delete/]);
  await button(page, "Clear answered requests").click();
  await expect(page.getByRole("article")).toHaveCount(1);
  await page.setViewportSize({ width: 390, height: 800 });
  await expect(link(page, "Approvals 1")).toBeVisible();
});

test("a card that has just appeared takes no click", async ({ page, farm }) => {
  await farm.boot(1);
  const agent = await agentOf(farm);
  await page.clock.install();
  await page.goto(await farm.link("approvals"));
  await expect(page.getByText("Nothing waits for you")).toBeVisible();
  // The page's clock moves only in steps of less than the pause, and no further once the card shows.
  await page.clock.pauseAt(Date.now() + 5000);
  const stop = await agent("stop_androids", { selector: "1" });
  const approve = button(card(page, stop), "Approve");
  await expect(async () => {
    await page.clock.runFor(100);
    expect(await approve.count()).toBe(1);
  }).toPass({ intervals: [50] });
  let answers = 0;
  page.on("request", (request) => request.url().endsWith("/approve") && answers++);
  await approve.dispatchEvent("click");
  await page.clock.resume();
  await expect(approve).toBeEnabled();
  expect(answers).toBe(0);
  await approve.dispatchEvent("click");
  await expect(card(page, stop)).toContainText("Approved");
  expect(answers).toBe(1);
});

test("an agent's link leads to its card, where input is granted for a while, and revoked", async ({ page, farm }) => {
  await farm.boot(1);
  const markup = "<img src=x onerror=alert(1)>";
  await farm.sf("auto", "run", "examples/add-note", "1", "--var", `title=${markup}`);
  const agent = await agentOf(farm);
  const tap = await agent("tap", { selector: "1", element: "regex:<img.*" });
  await page.goto(await farm.link());
  await expect(link(page, "A request from desk-agent")).toBeVisible();
  await page.goto(/http:\S+approvals\/\w+/.exec(tap.text)?.[0] ?? "");
  await expect(card(page, tap).locator(".untrusted")).toContainText(markup);
  await button(card(page, tap), "Allow input for a while…").click();
  await submit(page, "Approve and allow");
  expect((await agent("wait_for_task", { task_id: tap.handle }, 30)).state).toBe("done");
  expect((await agent("tap", { selector: "1", element: "id:title" }, 30)).state).toBe("done");

  const grants = page.getByRole("table", { name: "Allowed without asking" });
  await expect(grants).toContainText(`Input in ${notes}`);
  await button(grants, "Revoke").click();
  await expect(grants).toBeHidden();
  expect((await agent("tap", { selector: "1", element: "id:body" })).state).toBe("pending");
});
