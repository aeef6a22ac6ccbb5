import { accessible, button, colourOf, expect, field, link, notices, screen, test, touchable } from "./fixtures";
import { Keyboard } from "./keyboard";

const notes = "dev.superfarm.notes";

test("a new user does it all by keyboard", async ({ page, farm }) => {
  test.slow();
  const user = new Keyboard(page);
  const dialog = page.getByRole("dialog");
  const main = page.getByRole("main");
  await page.addInitScript(() => addEventListener("pointerdown", () => console.error("a pointer was used"), true));

  await test.step("sign in", async () => {
    await page.goto(farm.url);
    await accessible(page);
    await user.type(field(page, "Token"), await farm.token());
    await user.keys("Enter");
    await expect(page.getByText("No Androids yet")).toBeVisible();
    await accessible(page);
  });

  await test.step("create", async () => {
    await user.press(button(main, "Create"));
    await user.type(field(dialog, "How many"), "3");
    await user.type(field(dialog, "Runtime"), "Sim");
    await user.type(field(dialog, "Tags"), "qa");
    await user.press(field(dialog, "Start now"), "Space");
    await accessible(page);
    await user.press(button(dialog, "Create"));
    await expect(main.getByText("Not started")).toHaveCount(3);
  });

  await test.step("start", async () => {
    await user.press(field(page, "Choose all that are shown"), "Space");
    await user.press(button(main, "Start"));
    await expect(main.getByText("Booted")).toHaveCount(3);
    await expect(page.locator(".tile .glass[data-way=jpeg]")).toHaveCount(3);
    await accessible(page);
  });

  await test.step("tap through the video", async () => {
    await user.press(link(main, "android-1"));
    await expect(main.getByText("H.264 video")).toBeVisible();
    await expect(touchable(page)).toHaveAttribute("data-input", "scrcpy");
    const canvas = screen(page).locator("canvas");
    const [launcher = 0] = await colourOf(canvas);
    await user.press(field(page, "Read the screen"), "Space");
    await user.tap("Notes");
    await expect.poll(() => farm.front(1)).toBe(notes);
    await expect.poll(async () => Math.abs(((await colourOf(canvas))[0] ?? 0) - launcher)).toBeGreaterThan(40);
    expect(await farm.front(2)).not.toBe(notes);
    await accessible(page);
    await user.press(page.getByRole("textbox", { name: /^Keyboard of android-1/ }), "Escape");
    await expect.poll(() => farm.front(1)).not.toBe(notes);
    await user.keys("Tab");
  });

  await test.step("broadcast", async () => {
    await user.keys("g", "c");
    await user.press(button(main, "Broadcast"));
    await user.press(field(page, "Send input to android-3"), "Space");
    await expect(main.getByText("Input goes to 2 Androids.")).toBeVisible();
    await user.press(button(main, "Elements"));
    await user.tap("Notes");
    await expect.poll(() => Promise.all([farm.front(1), farm.front(2)])).toEqual([notes, notes]);
    expect(await farm.front(3)).not.toBe(notes);
    await accessible(page);
  });

  await test.step("record", async () => {
    await user.keys("Control+k");
    await page.keyboard.type("record");
    await accessible(page);
    await user.keys("Enter");
    await user.press(button(main, "Teach a task"));
    await user.type(field(dialog, "Name"), "Add note");
    await user.type(field(dialog, "App"), notes);
    await user.keys("Enter");
    for (const [round, title] of ["Milk", "Eggs", "Rice"].entries()) {
      const steps = page.getByRole("list", { name: "Steps" }).getByRole("listitem");
      await user.press(button(main, "Start recording"));
      await expect(main.getByText("Begin with Launch")).toBeVisible();
      await user.press(button(main, "Launch"));
      await expect(steps).toHaveCount(1);
      await user.tap("New note");
      await user.tap("Title");
      await expect(steps).toHaveCount(3);
      await user.press(button(main, "Type"));
      await user.type(field(dialog, "Text"), title);
      await user.keys("Enter");
      await expect(dialog).toBeHidden();
      await user.tap("Save");
      await expect(page.getByRole("option", { name: "New note" })).toBeVisible();
      await user.press(button(main, "Must be visible"));
      await user.tap(title);
      await expect(steps).toHaveCount(6);
      if (round === 0) await accessible(page);
      await user.press(button(main, "Finish"));
      await expect(main.getByText(`Recording ${round + 1}`)).toBeVisible();
    }
  });

  await test.step("train", async () => {
    await user.press(button(main, "Train"));
    await user.press(button(dialog, "Train"));
    await expect(main.getByText("From 3 recordings", { exact: true })).toBeVisible();
    await expect(main.locator("pre")).toContainText("{title}");
    await accessible(page);
  });

  await test.step("run", async () => {
    await user.press(button(main, "Run"));
    await user.type(field(dialog, "title"), "Bread");
    await user.keys("Enter");
    await expect(main.getByText("3 passed")).toBeVisible();
    expect(await farm.sf("screen", "3")).toContain("Bread");
    await accessible(page);
  });

  await test.step("read a failure", async () => {
    await user.keys("Control+k");
    await page.keyboard.type("flows");
    await user.keys("Enter");
    await user.press(button(main, "Write a flow"));
    await user.type(field(dialog, "Name"), "typo");
    await user.keys("Enter");
    await user.reach(page.locator(".editor"));
    await user.keys("Control+a");
    await page.keyboard.insertText(`package: ${notes}\ntimeouts: {step: 1}\nsteps:\n  - launch: {fresh: true}\n  - tap: New nite\n`);
    await user.keys("Control+s");
    await expect(notices(page)).toContainText("Saved typo");
    await expect(main.getByText("Not saved")).toBeHidden();
    await user.press(button(main, "Run"));
    await user.type(field(dialog, "Androids"), "2");
    await user.press(field(dialog, "Keep a video of a failure"), "Space");
    await user.press(button(dialog, "Run"));

    await expect(main.getByRole("alert")).toContainText('Step 2, tap "New nite"');
    await expect(main.getByRole("definition").filter({ hasText: "New note" })).toBeVisible();
    const shot = main.getByRole("img", { name: "The screen when the step failed" });
    await expect.poll(() => shot.evaluate((image: HTMLImageElement) => image.naturalWidth)).toBeGreaterThan(0);
    await accessible(page);
    await user.press(button(main, "Video"));
    await expect
      .poll(() => main.locator("video").evaluate((video: HTMLVideoElement) => video.readyState >= 2 && video.videoWidth))
      .toBeGreaterThan(0);
  });
});
