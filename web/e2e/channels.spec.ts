import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { accessible, button, expect, field, notices, submit, test } from "./fixtures";

test("a webhook is added, tested, changed, paused and removed", async ({ page, farm, faults }) => {
  faults.allow(/status of 502/);
  const statuses = [410, 204];
  await using receiver = createServer((_, reply) => reply.writeHead(statuses.shift() ?? 500).end()).listen(0, "127.0.0.1");
  await once(receiver, "listening");
  await page.goto(await farm.link("settings/channels"));
  const dialog = page.getByRole("dialog");
  const row = page.getByRole("table", { name: "Channels" }).locator("tbody tr");

  await button(page, "Add a channel").click();
  await field(dialog, "Kind").selectOption("Slack");
  await expect(field(dialog, "App-level token")).toHaveAttribute("type", "password");
  await accessible(page);
  await field(dialog, "Kind").selectOption("Webhook");
  await submit(page, "Add", { Name: "ci", URL: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/s3cret-path` });
  await expect(dialog).toContainText("whsec_");
  await button(dialog, "Close").click();
  await expect(row).toContainText("http://127.0.0.1");
  await expect(page.locator("body")).not.toContainText(/whsec_|s3cret/);

  await button(row, "Test ci").click();
  await expect(page.getByRole("main")).toContainText("The channel ci: the receiver answered 410");
  await expect(row).toContainText("Failing");
  await expect(button(row, "Test ci")).toBeEnabled();
  await button(row, "Test ci").click();
  await expect(notices(page)).toContainText("took the message");
  await button(row, "Deliveries of ci").click();
  await expect(dialog.locator("tbody tr")).toHaveText([/Sent/, /410.*Failed/]);
  await accessible(page);
  await button(dialog, "Close").click();

  await button(row, "Change ci").click();
  await field(dialog, "Requests for approval").uncheck();
  await submit(page, "Save");
  await expect(row.locator(".tag")).toHaveText(["attention", "failures", "tunnels"]);
  await button(row, "Pause ci").click();
  await expect(row).toContainText("Paused");
  await button(row, "Remove ci").click();
  await submit(page, "Remove");
  await expect(page.getByText("No channels")).toBeVisible();
});
