import type { Page } from "@playwright/test";
import { accessible, button, expect, field, link, submit, test } from "./fixtures";
import { breakProgram, notes } from "./furnished";
import { chooses, ScriptedModel } from "./model";

const headline = (page: Page) => page.locator(".page-head .status");

test("a task is taught, cut to its shortest path, trained and run", async ({ page, farm }) => {
  const markup = "<img src=x onerror=alert(1)>";
  using model = new ScriptedModel();
  await Promise.all([model.serve(farm), farm.boot(2)]);
  await page.goto(await farm.link());
  await expect(page.getByText("Latest runs")).toBeVisible();
  await page.keyboard.type("gl");
  await field(page, "Goal").fill(`Write a note ${markup}`);
  await expect(page.locator(`datalist option[value="${notes}"]`)).toBeAttached();
  await field(page, "App").fill(notes);
  await field(page, "Runs on each").fill("1");
  await field(page, "It is reached when").selectOption("id");
  await field(page, "Success check").fill("snackbar_text");
  await page.getByText("More:").click();
  await button(page, "Add a value").click();
  await field(page, "Value").fill("Marmalade");
  await field(page, "Secret").check();
  await expect(field(page, "Value")).toHaveAttribute("type", "password");
  await field(page, "Secret").uncheck();
  await button(page, "Start the session").click();
  await expect(page.getByRole("alert")).toContainText("A value has no name");
  await field(page, "Name").fill("title");
  model.turns.push(
    chooses("tap New note", "It opens the editor."),
    chooses("wait"),
    chooses("type {title} into Title"),
    chooses("tap Save"),
  );
  await button(page, "Start the session").click();

  await expect(headline(page)).toHaveText("Verified");
  const actions = page.getByRole("list", { name: "Actions" }).getByRole("listitem");
  await expect(actions).toHaveCount(4);
  await expect(actions.first()).toContainText(/New note.*It opens the editor.*The model/);
  await expect(page.getByRole("heading", { level: 1 })).toContainText(markup);
  await expect(actions.filter({ hasText: "Cut as a detour" })).toHaveText([/Wait/]);
  await expect(page.getByRole("main").locator("img")).toHaveCount(0);
  await expect(page.getByRole("main")).not.toContainText("Marmalade");
  await expect(page.getByRole("list", { name: "Made in every recording" })).toContainText("Save");

  await button(page, "Train a program").click();
  await submit(page, "Train", { title: "Eggs" });
  await button(page, "Run this program").click();
  await submit(page, "Run", { Androids: "2", title: "Bread" });
  await expect(headline(page)).toHaveText("Passed");
  expect(await farm.sf("screen", "2")).toContain("Bread");

  await page.goBack();
  await link(page, "Teach again").click();
  await expect(field(page, "Success check")).toHaveValue("snackbar_text");
  await expect(field(page, "Name")).toHaveValue("title");
});

test("a person answers for a run, takes it over, confirms it and stops the next", async ({ page, farm }) => {
  using model = new ScriptedModel();
  await Promise.all([model.serve(farm), farm.boot(1)]);
  // With no script, all that it says is nonsense.
  await farm.post("/api/ai/pilot", { goal: "Begin a note", package: notes, selector: "1", success: "text:Never shown", runs: 3 });
  await page.goto(await farm.link());
  await page.getByRole("link", { name: /on Android 1/ }).click();
  await expect(headline(page)).toHaveText("Needs you");
  const run = (n: number) => page.locator("details").filter({ hasText: `Run ${n}` });
  await expect(run(1).getByText("Refused", { exact: true })).toHaveCount(3);
  await button(page, "Resume").click();
  await expect(run(1).getByText("Refused", { exact: true })).toHaveCount(6);
  await expect(headline(page)).toHaveText("Needs you");

  await button(page, "Take over").click();
  await page.getByRole("option", { name: "New note" }).first().dblclick();
  await expect(run(1).getByRole("listitem").last()).toContainText(/New note.*A person/);
  await accessible(page);
  model.turns.push(chooses("done"), chooses("done"));
  await button(page, "Hand back").click();
  await button(run(1), "Confirm this run").click();
  await submit(page, "Confirm");
  await expect(run(1)).toContainText("verified by a person");

  await expect(run(2).locator("summary")).toContainText("Needs you");
  model.turns.push("silence");
  await button(page, "Skip this run").click();
  await expect(run(3).locator("summary")).toContainText("Running");
  await button(page, "Stop this Android").click();
  await submit(page, "Stop");
  await expect(page.locator(".runs summary .status")).toHaveText(["Verified", "Failed", "Cancelled"]);
  await expect(button(page, "Train a program")).toBeVisible();
});

test("a broken program is repaired from its page, and a model is measured", async ({ page, farm }) => {
  using model = new ScriptedModel();
  await Promise.all([model.serve(farm), farm.boot(1)]);
  await breakProgram(farm);
  await page.goto(await farm.link("automation/programs/sign-in-form"));
  await link(page, "Repair").click();
  model.turns.push(chooses("tap Sign in"));
  await button(page, "Start the repair").click();
  await expect(headline(page)).toHaveText("Proposed");
  await expect(page.locator(".diff del")).toContainText(["Members only"]);
  await expect(page.locator(".diff ins").filter({ hasText: "- tap:" })).toContainText(["Sign in"]);
  expect(await farm.sf("--json", "auto", "programs", "show", "sign-in-form")).toContain("- tap: Members only");

  await button(page, "Apply").click();
  await button(page, "Run this program").click();
  await submit(page, "Run");
  await expect(headline(page)).toHaveText("Passed");

  await link(page, "Pilot").click();
  await link(page, "Bench").click();
  await field(page, "Runs in each").fill("1");
  await field(page, "Compare it with").selectOption("A plain loop");
  await button(page, "Run the bench").click();
  await expect(page.locator(".task summary .status")).toHaveText("Done");
  // The model's script has ended, so it fails with the Pilot and without.
  const figures = page.getByRole("table", { name: "Figures" }).getByRole("row");
  await expect(figures.filter({ hasText: "scripted" })).toContainText(["0 of 1", "0 of 1"]);
  await accessible(page);
});
