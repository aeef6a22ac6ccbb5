import { createHmac } from "node:crypto";
import { agentOf } from "./agent";
import { accessible, button, expect, field, link, submit, test } from "./fixtures";
import { notes } from "./furnished";
import { addHosted, ScriptedModel } from "./model";

test("a model is added and tested, and the Assistant asks before it acts", async ({ page, farm, faults }) => {
  faults.allow(/ERR_CONNECTION|ERR_EMPTY|WebSocket|status of 503/); // the restart
  faults.allow(/404.*conversations.*wait=/); // a read that the deletion overtakes
  using model = new ScriptedModel();
  await farm.boot(1);
  await page.goto(await farm.link("assistant"));
  await link(page, "Go to Models").click();
  await button(page, "Add a model").click();
  await submit(page, "Add", { Name: "local", Address: await model.start(), Model: "scripted" });
  await expect(page.getByText("No key needed")).toBeVisible();
  model.turns.push({ text: "ready" }, { text: "Five, I should think." });
  await button(page, "Test").click();
  await expect(page.locator(".checks .status")).toHaveText(["OK", "OK", "OK", "Failed", "Skipped"]);

  model.turns.push(
    { tool: "read_screen", arguments: { id: 1 } },
    { tool: "stop_androids", arguments: { selector: "1" } },
    { text: "I have <b>stopped</b> it." },
    { text: "Let me think about that for a very long time and", unfinished: true },
  );
  await link(page, "Assistant").click();
  const message = field(page, "Message");
  await message.fill("Stop Android 1");
  await message.press("Shift+Enter");
  await expect(message).toHaveValue("Stop Android 1\n");
  await message.press("Enter");
  const transcript = page.getByRole("log");
  await expect(transcript.locator(".untrusted")).toContainText("From a device: untrusted");
  await button(transcript, "Deny…").click();
  await submit(page, "Deny");
  await expect(transcript.locator(".said")).toHaveText("Answer: the model's own wordsI have <b>stopped</b> it.");
  await expect(transcript.locator(".record")).toContainText(/not by the model.*Not run.*Stop.*No action that changes anything ran/s);
  await accessible(page);

  await expect(button(page, "Send")).toBeVisible();
  await message.fill("Why?");
  await button(page, "Send").click();
  await expect(page.getByText("Let me think about that")).toBeVisible();
  await button(page, "Stop answering").click();
  await expect(transcript.locator(".record")).toHaveCount(2);

  await farm.stop();
  await farm.start();
  model.turns.push({ text: "Still here." });
  await message.fill("Hello?");
  await button(page, "Send").click();
  await expect(transcript.getByText("Still here.")).toBeVisible();
  await expect(transcript.locator(".asked")).toHaveText(["Stop Android 1", "Why?", "Hello?"]);
  await button(page, "Delete this conversation").click();
  await submit(page, "Delete");
  await expect(page.getByText("No conversations yet")).toBeVisible();
});

test("the policy's switches bind an agent at once", async ({ page, farm }) => {
  await farm.boot(1);
  const agent = await agentOf(farm);
  const launch = async (wait = 0): Promise<string> => (await agent("launch_app", { selector: "1", package: notes }, wait)).state;
  await page.goto(await farm.link("access"));
  const row = page.getByRole("row").filter({ has: page.getByText("launch_app", { exact: true }) });
  await expect(row).toContainText("Asks");
  await field(page, "Never ask: launch_app").click();
  await expect(row).toContainText("Runs");
  expect(await launch(30)).toBe("done");
  await field(page, "Never allow: launch_app").click();
  await field(page, "Never allow: stop_app").click();
  await expect.poll(() => farm.sf("config", "get", "ai.deny")).toMatch(/run_shell.*launch_app.*stop_app/s);
  expect(await launch()).toBe("refused");
  await button(page, "Read-only").click();
  await expect(page.getByRole("table", { name: "Tools that change" }).getByText("Asks")).toHaveCount(0);

  await field(page, "Client").selectOption("Cursor");
  const snippet = page.locator(".printed");
  expect(JSON.parse(await snippet.innerText()).mcpServers.superfarm.command).toMatch(/^\/.*\/sf$/);
  await button(page, "HTTP").click();
  await expect(snippet).toContainText("http://127.0.0.1:7711/mcp");
});

test("a secret is stored and read back only when allowed, and a model's key is never entered", async ({ page, farm, faults }) => {
  faults.allow(/status of 4\d\d.*api\/secrets/);
  await addHosted(farm);
  await page.goto(await farm.link("access/models"));
  await expect(page.getByText("Key missing")).toBeVisible();
  await expect(page.getByText("sf ai models key hosted")).toBeVisible();

  await link(page, "Secrets").click();
  await button(page, "Store a secret").click();
  await submit(page, "Store", { Name: "login", Value: "correct horse", Apps: notes });
  await expect(page.getByRole("table")).toContainText(notes);
  await expect(button(page, "Read login")).toBeHidden();
  await button(page, "Change login").click();
  await page.getByLabel("An admin may read it back").check();
  await submit(page, "Store");
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("value");
  await submit(page, "Store", { Value: "correct horse" });
  await button(page, "Read login").click();
  await expect(page.getByRole("dialog")).toContainText("correct horse");
  await page.keyboard.press("Escape");
  await button(page, "Remove login").click();
  await submit(page, "Remove");
  await expect(page.getByText("No secrets")).toBeVisible();
});

/** RFC 6238, as an authenticator app does it. */
function totp(seed: string): string {
  const bits = [...seed].map((letter) => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".indexOf(letter).toString(2).padStart(5, "0")).join("");
  const key = Buffer.from((bits.match(/.{8}/g) ?? []).map((byte) => Number.parseInt(byte, 2)));
  const step = Buffer.alloc(8);
  step.writeUInt32BE(Math.floor(Date.now() / 30_000), 4);
  const mac = createHmac("sha1", key).update(step).digest();
  return String((mac.readUInt32BE(mac.readUInt8(19) & 15) & 0x7fffffff) % 1e6).padStart(6, "0");
}

test("an authenticator is set up and removed", async ({ page, farm }) => {
  await page.goto(await farm.link("access/oauth"));
  await button(page, "Set up").click();
  await expect(page.getByRole("img", { name: "The seed as a QR code" })).toBeVisible();
  await accessible(page);
  await submit(page, "Confirm", { "The app's code": totp(await page.getByRole("dialog").locator("code").innerText()) });
  await button(page, "Remove").click();
  await submit(page, "Remove");
  await expect(button(page, "Set up")).toBeVisible();
});
