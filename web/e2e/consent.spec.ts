import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { accessible, button, expect, field, test } from "./fixtures";

test("OAuth's consent page sends the browser back to the client", async ({ page, farm, faults }) => {
  const door = spawn(join(process.env.SF_BUILT ?? "", "sf"), ["mcp", "--http", "--port", "0", "--json", "--home", farm.home], { env: {} });
  // As some clients do, its callback leads on to another origin.
  const client = createServer((request, response) => {
    if (request.url?.startsWith("/back")) response.writeHead(302, { Location: `${farm.url}/api/health#${request.url}` });
    response.end();
  }).listen(0, "127.0.0.1");
  try {
    const { origin } = new URL(JSON.parse(String(await once(door.stdout, "data"))).url);
    const redirect_uri = `http://127.0.0.1:${(client.address() as AddressInfo).port}/back`;
    const body = JSON.stringify({ client_name: "<b>An editor</b>", redirect_uris: [redirect_uri] });
    const { client_id } = await (await fetch(`${origin}/register`, { method: "POST", body })).json();
    const pkce = { code_challenge: "a".repeat(43), code_challenge_method: "S256" };
    const address = `${origin}/authorize?${new URLSearchParams({ client_id, redirect_uri, response_type: "code", ...pkce })}`;
    faults.allow(new RegExp(`^a request to (${origin}|${redirect_uri})|status of 403|favicon.ico`));

    await page.goto(address);
    await expect(page.getByText("<b>An editor</b>")).toBeVisible();
    await field(page, "Sign-in code or owner's token").fill("wrong");
    await page.keyboard.press("Enter");
    await expect(page.getByRole("alert")).toContainText("neither");
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      await accessible(page);
    }
    await field(page, "Sign-in code or owner's token").fill(await farm.sf("mcp", "code"));
    await button(page, "Allow").click();
    await expect(page).toHaveURL(/#\/back\?code=/);

    await page.goto(address);
    await button(page, "Deny").click();
    await expect(page).toHaveURL(/#\/back\?error=access_denied/);
  } finally {
    door.kill();
    client.close();
  }
});
