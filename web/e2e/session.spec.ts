import { accessible, button, expect, field, link, notices, screen, test, touchable } from "./fixtures";

test("a link signs one browser in, and holds no token", async ({ page, farm, browser }) => {
  const address = await farm.link("network/profiles");
  expect(address).not.toContain(await farm.token());
  await page.goto(address);
  await expect(page.getByText("No VPN profiles")).toBeVisible();
  expect(page.url()).toBe(`${farm.url}/#/network/profiles`);
  expect(await page.evaluate(() => JSON.stringify(localStorage) + document.cookie)).not.toContain(await farm.token());

  const other = await browser.newPage();
  await other.goto(address);
  await expect(other.getByRole("heading", { name: "Sign in to Super Farm" })).toBeVisible();
  await expect(other.getByText(/code/)).toBeVisible();
  await other.close();
});

test("a wrong token is refused, and the right one leads to the page that was asked for", async ({ page, farm, faults }) => {
  faults.allow(/401.*auth\/login/);
  await page.goto(`${farm.url}/#/automation/schedules`);
  await field(page, "Token").fill("not-a-token");
  await button(page, "Sign in").click();
  await expect(page.getByRole("alert")).toContainText(/token/);
  await accessible(page);
  await field(page, "Token").fill(` ${await farm.token()} `);
  await button(page, "Sign in").click();
  await expect(page.getByText("No schedules")).toBeVisible();
});

test("signing out, or a revoked token, leaves nothing of the farm on the page", async ({ page, farm, faults }) => {
  faults.allow(/401/); // whatever was being read at that moment
  await farm.boot(1, "--name", "secret-project");
  await page.goto(await farm.link("android/1"));
  await expect(screen(page)).toBeVisible();
  await button(page, "Sign out").click();
  await expect(field(page, "Token")).toBeVisible();
  await page.reload();

  await field(page, "Token").fill((await farm.json<{ token: string }>("token", "create", "guest", "--scope", "read")).token);
  await button(page, "Sign in").click();
  await expect(screen(page)).toBeVisible();
  await farm.sf("token", "revoke", "guest");
  await expect(page.getByText("Your session has ended")).toBeVisible();
  await expect(page.locator("body")).not.toContainText("secret-project");
  await expect(page).not.toHaveTitle(/secret-project/);
});

test("the panel carries on by itself after the daemon restarts", async ({ page, farm, faults }) => {
  faults.allow(/WebSocket connection|ERR_CONNECTION|ERR_EMPTY_RESPONSE|status of 503/);
  await farm.boot(1);
  await page.goto(await farm.link("android/1"));
  await expect(touchable(page)).toBeVisible();
  await page.evaluate(() => Object.assign(window, { sameLoad: true }));

  await farm.stop();
  await expect(page.getByText("The farm does not answer, so this page may be out of date")).toBeVisible();
  await expect(screen(page)).toBeHidden();
  await accessible(page);

  await farm.start();
  await expect(screen(page)).toBeVisible();
  await expect(page.getByText("The farm does not answer")).toBeHidden();
  await expect(touchable(page)).toBeVisible();
  await farm.sf("app", "launch", "1", "dev.superfarm.notes");
  await button(page, "Home").click();
  await expect.poll(() => farm.front(1)).not.toBe("dev.superfarm.notes");

  await link(page.getByRole("banner"), "Androids").click();
  await farm.sf("create", "--runtime", "sim", "--name", "made-later");
  await expect(link(page, "made-later")).toBeVisible();
  await button(page, "Actions for made-later").click();
  await page.getByRole("menuitem", { name: "Start", exact: true }).click();
  await expect(notices(page)).toContainText("done");
  expect(await page.evaluate(() => "sameLoad" in window)).toBe(true);
});

test("the first load is under 250 KB", async ({ page, farm }) => {
  await page.goto(await farm.link());
  await expect(page.getByText("No Androids yet")).toBeVisible();
  const loaded = await page.evaluate(async () => {
    await document.fonts.ready;
    const entries = ["navigation", "resource"].flatMap((type) => performance.getEntriesByType(type) as PerformanceResourceTiming[]);
    return entries.map(({ name, transferSize }) => ({ name, transferSize }));
  });
  const bytes = loaded.reduce((sum, { transferSize }) => sum + transferSize, 0);
  console.log(`first load: ${(bytes / 1000).toFixed(0)} KB in ${loaded.length} requests`);
  expect(loaded.filter(({ name, transferSize }) => /\.(js|css|woff2)$/.test(name) && transferSize > 5000)).toHaveLength(3);
  expect(bytes).toBeLessThan(250_000);
});
