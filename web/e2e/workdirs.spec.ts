import { readFile, symlink } from "node:fs/promises";
import { join } from "node:path";
import { agentOf } from "./agent";
import { accessible, button, expect, field, link, notices, overflows, submit, test } from "./fixtures";
import { notes } from "./furnished";
import { sample, shop } from "./samples";

const markup = "<img src=x onerror=alert(1)>";

const stale = `package: ${notes}
timeouts: {step: 1}
steps:
  - launch: ${notes}
  - tap: "desc:New memo"
  - assert: "id:title"
`;

test("a workdir is browsed, searched and installed from, and all of it stays text", async ({ page, farm, faults }) => {
  faults.allow(/4\d\d.*api\/(workdirs\/app\/(text|search|stat)|apps\/library\/fetch)/);
  const hostile = `${markup} #?&%2F`;
  const files = {
    [`${hostile}/${markup}.txt`]: `${markup}\n`,
    "long.txt": Array.from({ length: 620 }, (_, i) => (i === 559 ? `a needle, ${markup}` : `line ${i + 1}`)).join("\n"),
    "a\u202ekpa.txt": "",
    "blob.bin": "\0",
    "out/shop.apk": await readFile(sample("shop-1.apk")),
    ...Object.fromEntries(Array.from({ length: 101 }, (_, i) => [`many/${1000 + i}`, ""])),
  };
  const [folder] = await Promise.all([farm.workdir("app", files, "--write", "--token", "desk-agent"), farm.boot(1)]);
  await symlink("long.txt", join(folder, "linked"));
  await page.goto(await farm.link());
  await link(page, "Workdirs").click();
  const main = page.getByRole("main");
  await expect(main.getByRole("row", { name: /^app / })).toContainText(/projects\/app.*Read and write.*desk-agent/);
  await link(main, "app").click();
  await expect(main.getByRole("row", { name: /linked/ }).getByRole("link")).toHaveCount(0);
  await expect(link(main, "a\\u202ekpa.txt")).toBeVisible();

  await link(main, hostile).click();
  await link(main, `${markup}.txt`).click();
  await page.reload();
  const lines = main.getByRole("list", { name: "Text" }).getByRole("listitem");
  const crumbs = main.getByRole("navigation", { name: "Path" }).getByRole("link");
  await expect(lines).toHaveText([markup]);
  await expect(crumbs).toHaveText(["app", hostile, `${markup}.txt`]);
  await expect(main.locator("img")).toHaveCount(0);

  await crumbs.first().click();
  await link(main, "many").click();
  await link(main, "Next page").click();
  await expect(main.locator("tbody tr")).toHaveText([/^1100/]);
  await link(main, "Previous page").click();
  await expect(main.locator("tbody tr")).toHaveCount(100);

  await crumbs.first().click();
  await link(main, "blob.bin").click();
  await expect(main.getByRole("alert")).toContainText("is binary, not text");
  await page.goto(`${farm.url}/#/workdirs/files/app?path=../other`);
  await expect(main.getByRole("alert")).toContainText("could lead out of the workdir");

  await crumbs.first().click();
  await button(main, "Text").click();
  await field(main, "Regular expression").check();
  await field(main, "Search the text").fill("(NEEDLE");
  await page.keyboard.press("Enter");
  await expect(main.getByRole("alert")).toContainText("RE2");
  await field(main, "Search the text").fill("NE+DLE");
  await page.keyboard.press("Enter");
  await expect(main.locator("tbody tr")).toHaveText([`long.txt:560a needle, ${markup}`]);
  await link(main, "long.txt:560").click();
  await expect(main.locator("li[aria-current]")).toHaveText(`a needle, ${markup}`);
  await expect(main.locator("li[aria-current]")).toBeInViewport();
  await link(main, "Previous page").click();
  await expect(lines).toHaveCount(500);
  await expect(lines.first()).toHaveText("line 1");

  await crumbs.first().click();
  await field(main, "Find by name").fill("SHOP");
  await page.keyboard.press("Enter");
  await button(main, "Install out/shop.apk").click();
  await submit(page, "Install");
  await expect(notices(page)).toContainText("done");
  expect(await farm.sf("shell", "1", "--", "pm", "list", "packages")).toContain(shop);

  // An agent's write shows on its card, and is remembered for this workdir alone.
  const agent = await agentOf(farm);
  await agent("create_text_file", { workdir: "app", path: "new.txt", content: `${markup}\n` });
  await page.goto(`${farm.url}/#/approvals`);
  await expect(main.locator(".untrusted ins")).toHaveText([`+${markup}`]);
  await button(main, "Approve and remember in this workdir").click();
  await expect(main.getByRole("table", { name: "Allowed without asking" })).toContainText("create_text_file, in the workdir app");

  await page.goto(`${farm.url}/#/access/policy`);
  await expect(main.locator(".titled").filter({ hasText: /^read_text_file files/ })).toBeVisible();
  await page.goto(`${farm.url}/#/settings/farm`);
  await expect(main.getByRole("listitem").filter({ hasText: "workdirs.app.write" })).toContainText(/only in config.yaml.*true/);
  await expect(button(main, /^Change (workdirs\.|ai\.bridge\.socket)/)).toHaveCount(0);
  await page.goto(`${farm.url}/#/apps`);
  await expect(button(main, "Add")).toBeVisible();
  await expect(button(main, "Add by URL")).toBeHidden();
  await farm.sf("config", "set", "ingress.enabled", "true");
  await button(main, "Add by URL").click();
  await submit(page, "Add", { URL: `${farm.url}/shop.apk` });
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText(/https|ingress/i);
});

test("a coding agent mends a flow that failed, once its change is approved", async ({ page, farm }) => {
  const [folder] = await Promise.all([farm.workdir("app", { "flows/note.yaml": stale }, "--write"), farm.boot(1)]);
  await page.goto(await farm.link());
  const main = page.getByRole("main");
  for (const name of ["Workdirs", "app", "flows"]) await link(page, name).click();
  await button(main, "Run flows/note.yaml").click();
  await submit(page, "Run");
  await button(main, "Ask an agent to fix").click();
  await expect(page.getByRole("dialog")).toContainText("sf bridge serve");
  await page.keyboard.press("Escape");

  await farm.bridge();
  await button(main, "Ask an agent to fix").click();
  await expect(field(page, "Flow").locator(":checked")).toHaveText("app: flows/note.yaml");
  await submit(page, "Ask the agent", { Note: markup });
  const card = main.getByRole("article");
  await expect(card).toContainText("Edit note.yaml");
  await expect(card.locator(".untrusted del")).toHaveText([/New memo/]);
  await expect(card.locator(".untrusted ins")).toHaveText([/New note/]);
  await expect(main.getByRole("log")).toContainText(markup);
  await expect(main.getByRole("log")).toContainText('The flow looks for "New memo", and the screen has "New note".');
  await page.setViewportSize({ width: 390, height: 850 });
  await accessible(page);
  expect(await overflows(page)).toBe(false);
  await button(card, "Approve").click();
  await submit(page, "Approve");

  await expect(main.getByRole("status").first()).toContainText("the flow now passes");
  await expect(main.locator(".changed")).toHaveText(/flows\/note.yaml.*Applied/);
  expect(await readFile(join(folder, "flows", "note.yaml"), "utf8")).toBe(stale.replace("memo", "note"));
  await link(main, "Open the new run").click();
  await expect(main.locator(".page-head .status")).toHaveText("Passed");

  await page.goto(`${farm.url}/#/workdirs/agents`);
  await button(main, "Give an agent a task").click();
  await submit(page, "Start", { Prompt: `script:\nawait say("${markup}".toUpperCase()); await forever();` });
  await expect(main.locator(".untrusted")).toContainText(markup.toUpperCase());
  await expect(main.locator("img")).toHaveCount(0);
  await button(main, "Cancel").click();
  await submit(page, "Cancel the task");
  await expect(main.locator(".page-head .status")).toHaveText("Cancelled");
});

test("of a run's failures, the owner chooses the one to mend", async ({ page, farm }) => {
  const failing = "steps: [fail: no]\n";
  const [folder] = await Promise.all([farm.workdir("app", { "flows/a.yaml": failing, "flows/b.yaml": failing }, "--write"), farm.boot(1)]);
  await expect(farm.sf("auto", "run", join(folder, "flows"), "1")).rejects.toThrow();
  await farm.bridge();
  await page.goto(await farm.link(`automation/runs/${await farm.sf("auto", "runs", "-q")}`));
  await button(page.getByRole("main"), "Ask an agent to fix").click();
  await expect(field(page, "Flow").locator(":checked")).toHaveText("app: flows/a.yaml");
  await field(page, "Failure").selectOption({ index: 1 });
  await expect(field(page, "Flow").locator(":checked")).toHaveText("app: flows/b.yaml");
});
