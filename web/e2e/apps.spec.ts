import { readFile } from "node:fs/promises";
import { accessible, button, choose, drop, expect, field, link, notices, submit, test } from "./fixtures";
import { sample, shop } from "./samples";

test("a dropped app is installed, and the matrix follows each change", async ({ page, farm, faults }) => {
  faults.allow(/4\d\d.*api\/apps\/library\?filename=cut/);
  await farm.boot(3);
  await page.goto(await farm.link("apps"));
  const apk = await readFile(sample("shop-1.apk"));
  await drop(page.locator(".drop-zone"), "Drop to add", { "cut.apk": apk.subarray(0, 900), "shop.apk": apk });
  await expect(notices(page)).toContainText("cut.apk");
  await expect(page.getByRole("row", { name: /Shop.*1\.1 \(1\)/ })).toBeVisible();
  await expect(page.locator(".app img")).toHaveJSProperty("naturalWidth", 96);
  await link(page, "Shop").click();
  await expect(page.getByText("CN=Shop")).toBeVisible();
  await button(page, "Install").click();
  await submit(page, "Install", { Androids: "1-2" });

  await link(page, "Matrix").click();
  await field(page, "Filter the apps").fill("SHOP");
  const cells = page.getByRole("table").getByRole("cell");
  await expect(cells).toHaveText(["1.1 (1)", "1.1 (1)", "Not installed"]);
  await farm.sf("apps", "add", sample("shop-2.apk"));
  await field(page, "Compare builds").check();
  await expect(cells).toHaveText(["1.1 (1), older", "1.1 (1), older", "Not installed"]);
  await choose(page, "Actions for Shop", "Install…");
  await accessible(page);
  await submit(page, "Install");
  await expect(cells).toHaveText(["1.2 (2)", "1.2 (2)", "1.2 (2)"]);

  await field(page, "Filter the Androids").fill("2-3");
  await expect(cells).toHaveCount(2);
  await choose(page, "Actions for Shop", "Uninstall…");
  await expect(page.getByRole("dialog").getByRole("listitem")).toHaveText(["2 android-2", "3 android-3"]);
  await submit(page, "Uninstall");
  await field(page, "Filter the Androids").fill("");
  await expect(cells).toHaveText(["1.2 (2)", "Not installed", "Not installed"]);
});

test("an Android's page installs a file, explains a downgrade and revokes a permission", async ({ page, farm }) => {
  await farm.boot(1);
  await page.goto(await farm.link("android/1/apps"));
  const picker = page.locator("input[type=file]");
  await picker.setInputFiles(sample("shop-2.apk"));
  await expect(page.getByRole("row", { name: shop })).toBeVisible();
  await picker.setInputFiles(sample("shop-1.apk"));
  await expect(notices(page)).toContainText(/downgrade/i);

  await choose(page, `Actions for ${shop}`, "Permissions…");
  await button(page, "Revoke CAMERA").click();
  await expect(button(page, "Grant CAMERA")).toBeVisible();
  await accessible(page);
  expect(await farm.sf("shell", "1", "--", "dumpsys", "package", shop)).toContain("android.permission.CAMERA: granted=false");
  await page.keyboard.press("Escape");
  await choose(page, `Actions for ${shop}`, "Launch");
  await expect.poll(() => farm.front(1)).toBe(shop);
});
