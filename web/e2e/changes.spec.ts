// What a person is in the middle of outlasts what happens to the farm meanwhile.
import { button, expect, field, link, notices, rewrite, test, touchable } from "./fixtures";
import { notes, startRun, typo } from "./furnished";

test("an edit outlasts a failed read, and a sign-in in another tab", async ({ page, context, farm, faults }) => {
  faults.allow(/status of 502/);
  faults.allow(/403.*flows\/validate/); // a check that was on its way as the other tab replaced the session
  const flow = await farm.file("flow.yaml", typo);
  await farm.sf("auto", "flows", "save", "checkout", flow);
  await page.goto(await farm.link("automation/flows/checkout"));
  await rewrite(page, "steps:\n  - home\n");

  await page.route("**/api/automation/flows", (route) => route.fulfill({ status: 502 }), { times: 1 });
  await Promise.all([page.waitForResponse((answer) => answer.status() === 502), farm.sf("auto", "flows", "save", "other", flow)]);
  const other = await context.newPage();
  const [session] = await Promise.all([page.waitForResponse("**/api/auth/session"), other.goto(await farm.link())]);
  await session.finished();
  await other.close();

  await button(page, "Save").click();
  await expect(notices(page)).toContainText("Saved checkout");
  expect(await farm.sf("auto", "flows", "show", "checkout")).toBe("steps:\n  - home");
});

test("a recording takes typing in order and steps from sf, and logcat outlasts its Android", async ({ page, farm }) => {
  await farm.boot(1);
  await farm.sf("auto", "datasets", "add", "Look", "--package", notes);
  await farm.sf("auto", "record", "start", "look", "1");
  await page.goto(await farm.link("automation/record/look"));
  await page.locator(".touchpad").press("M");
  await expect(field(page, "Text")).toBeFocused();
  await page.keyboard.type("ilk");
  await expect(field(page, "Text")).toHaveValue("Milk");
  await button(page, "Cancel").click();
  await farm.sf("auto", "record", "launch", "1");
  await expect(page.getByRole("list", { name: "Steps" }).getByRole("listitem")).toHaveCount(1);
  await farm.sf("auto", "record", "stop", "1");

  await farm.sf("shell", "1", "--", "log", "last words");
  await page.goto(`${farm.url}/#/android/1/logs`);
  await expect(page.getByRole("log")).toContainText("last words");
  await farm.sf("stop", "1");
  await expect(page.getByText("These lines stay")).toBeVisible();
  await expect(page.getByRole("log")).toContainText("last words");
});

test("a broadcast keeps whom it leaves out, and a cancel names its Androids", async ({ page, farm }) => {
  await farm.boot(2);
  await page.goto(await farm.link("control"));
  await button(page, "Broadcast").click();
  await field(page, "Send input to android-2").uncheck();
  await field(page, "Androids on the wall").fill("nothing");
  await expect(page.getByText("No booted Android here")).toBeVisible();
  await field(page, "Androids on the wall").fill("");
  await expect(field(page, "Send input to android-2")).not.toBeChecked();
  await expect(touchable(page)).toBeVisible();

  await startRun(farm, { name: "slow", text: "timeouts: {step: 300}\nsteps:\n  - tap: Never\n", selector: "1" });
  await button(page, "Details").click();
  await button(page, "Cancel the task").click();
  await expect(page.getByRole("dialog").getByRole("listitem")).toHaveText(["1 android-1"]);
  await button(page, "Cancel the run").click();
  await link(page, "Open the run").click();
  await expect(page.locator(".page-head")).toContainText("Cancelled");
});
