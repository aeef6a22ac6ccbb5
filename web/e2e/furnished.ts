import { randomBytes } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { expect } from "@playwright/test";
import type { Conversation, LeaseAnswer, PilotSession, Program, Task } from "../src/api/schema";
import { agentOf } from "./agent";
import type { Farm } from "./farm";
import { addHosted, chooses, ScriptedModel } from "./model";
import { sample, shop } from "./samples";

export const notes = "dev.superfarm.notes";

export const wireguard = (): string => `[Interface]
PrivateKey = ${randomBytes(32).toString("base64")}
Address = 10.8.0.2/32
[Peer]
PublicKey = ${randomBytes(32).toString("base64")}
Endpoint = 192.0.2.10:51820
AllowedIPs = 0.0.0.0/0
`;

export const typo = `description: Write a note, with a slip in its second step.
package: ${notes}
timeouts: {step: 1}
steps:
  - launch: {fresh: true}
  - tap: New nite
  - type: {text: Milk, into: "id:title"}
  - tap: Save
`;

/** Starts a run and gives its id, whether or not it will pass. */
export async function startRun(farm: Farm, body: object): Promise<string> {
  return (await farm.post<{ task: Task }>("/api/automation/runs", body)).task.id;
}

/** Starts a session of the Pilot, or a repair, and gives its id once it has ended. */
async function pilot(farm: Farm, path: string, body: object): Promise<string> {
  const { id } = await farm.post<PilotSession>(path, body);
  await farm.sf("tasks", id, "--wait").catch(() => {});
  return id;
}

/** Gives the farm the program `sign-in-form`, whose button an update of the app seems to have replaced. */
export async function breakProgram(farm: Farm): Promise<void> {
  await farm.sf("auto", "datasets", "add", "Sign-in form", "--package", notes, "--description", "Open the form for signing in");
  await farm.sf("auto", "record", "start", "sign-in-form", "1");
  for (const [action = "", ...args] of [["launch"], ["tap", "desc:Sign in"], ["assert-visible", "id:password"], ["stop"]]) {
    await farm.sf("auto", "record", action, "1", ...args);
  }
  await farm.sf("auto", "train", "sign-in-form");
  const { file = "" } = await farm.json<Program>("auto", "programs", "show", "sign-in-form");
  await writeFile(
    file,
    `description: Open the form for signing in
package: ${notes}
steps:
  - launch: {fresh: true}
  - tap: Members only
    timeout: 1
  - assert: {visible: "id:password"}
`,
  );
}

/** Gives a farm a session of the Pilot with a verified run and an unverified one, and a repair. It returns their ids. */
async function furnishPilot(farm: Farm, model: ScriptedModel): Promise<{ session: string; repair: string }> {
  const open = chooses("tap Sign in", "The form should lie behind this button.");
  model.turns.push(chooses("wait", "The list may still be loading."), open, chooses("tap New note"), chooses("done"), chooses("done"));
  const goal = { goal: "Reach the password field", package: notes, success: "id:password", selector: "1", runs: 2 };
  const session = await pilot(farm, "/api/ai/pilot", goal);
  await breakProgram(farm);
  model.turns.push(open);
  return { session, repair: await pilot(farm, "/api/ai/pilot/repairs", { program: "sign-in-form", selector: "1" }) };
}

/** Gives a farm a second model, a secret, requests that wait and a conversation, whose id it returns. */
async function furnishAI(farm: Farm, model: ScriptedModel): Promise<string> {
  await addHosted(farm);
  await farm.sf("config", "set", "ai.approval_timeout_seconds", "3600");
  await farm.post("/api/secrets/shop-password", { value: "correct horse", packages: [shop], hosts: ["shop.test"] }, undefined, "PUT");
  model.turns.push(
    { tool: "read_screen", arguments: { id: 1 } },
    { text: "Android 1 shows the list of notes, with Bread at the top." },
    { tool: "stop_androids", arguments: { selector: "3" } },
  );
  await farm.sf("ask", "--keep", "What does Android 1 show?");
  const [chat] = (await farm.json<{ conversations: Conversation[] }>("ai", "conversations")).conversations;
  await farm.post(`/api/ai/conversations/${chat?.id}/messages`, { text: "Stop Android 3" });
  await expect.poll(() => farm.sf("approvals")).toContain("pending");

  const agent = await agentOf(farm);
  await farm.sf("approvals", "approve", (await agent("launch_app", { selector: "2", package: notes })).approval ?? "", "--remember");
  await farm.sf(
    "approvals",
    "deny",
    (await agent("restart_androids", { selector: "all" })).approval ?? "",
    "--reason",
    "a run is under way",
  );
  await agent("tap", { selector: "1", element: "desc:New note" });
  await agent("clear_app_data", { selector: "1-2", package: shop });
  return chat?.id ?? "";
}

/** Gives a farm two more Androids, with a lease that holds, one that needs attention, one that waits and one that has ended. It returns the first's id. */
async function furnishLeases(farm: Farm): Promise<string> {
  await farm.sf("create", "-n", "2", "--runtime", "sim", "--name", "pool", "--tag", "pool");
  await farm.sf("start", "tag:pool");
  await farm.sf("config", "set", "leases.heartbeat_seconds", "3600");
  await farm.sf("config", "set", "leases.monthly_minutes", "600");
  const { token: job } = await farm.json<{ token: string }>("token", "create", "nightly", "--scope", "operate");
  const acquire = async (terms: object, token?: string) => (await farm.post<LeaseAnswer>("/api/leases", terms, token)).lease;
  const held = await acquire({ selector: "tag:pool", note: "Checkout tests", proof: [{ element: "Editor" }, { element: "Receipt" }] }, job);
  for (const move of [
    { action: "launch", package: notes },
    { action: "tap", element: "desc:New note" },
  ]) {
    await farm.post(`/api/leases/${held.id}/act`, move, held.token);
  }
  await farm.post(`/api/leases/${held.id}/check`, {}, held.token);
  await farm.post("/api/broker", { name: "notes", android: (held.androids[0] ?? 0) + 1, package: notes, tokens: ["ci"] });
  const calling = await acquire({ session: "notes", note: "File the receipts" });
  await farm.post(`/api/leases/${calling.id}/attention`, { reason: "The app wants a code from your phone" }, calling.token);
  await farm.post(`/api/leases/${(await acquire({ selector: "tag:pool" })).id}/release`, {});
  await acquire({ selector: "tag:pool", note: "Smoke test", wait_for: 3600 }, job);
  return held.id;
}

/** Gives a farm a workdir, and a task in which a coding agent has changed it. It returns that task's id. */
async function furnishWorkdir(farm: Farm): Promise<string> {
  const files = {
    "README.md": "# Notes\n\nThe flows are in flows/.\n",
    "flows/checkout.yaml": typo,
    "shop.apk": await readFile(sample("shop-1.apk")),
  };
  await Promise.all([farm.workdir("notes", files, "--write"), farm.bridge()]);
  const prompt = `script:
await say("The README does not say how to run the flows. I will add that.");
fs.writeFileSync("README.md", "# Notes\\n\\nRun the flows with sf workdir run notes flows.\\n");`;
  return (await farm.post<{ task: Task }>("/api/bridge/tasks", { workdir: "notes", prompt })).task.id;
}

/** Gives a farm whose first three Androids are booted one of everything, and returns the address of every page. */
export async function furnish(farm: Farm): Promise<Record<string, string>> {
  const auto = (...args: string[]): Promise<string> => farm.sf("auto", ...args);
  const agentTask = await furnishWorkdir(farm);
  using model = new ScriptedModel();
  await model.serve(farm);
  const { session, repair } = await furnishPilot(farm, model);
  await auto("datasets", "add", "Add note", "--package", notes, "--description", "Write a note and see it listed");
  for (const title of ["Milk", "Eggs", "Rice"]) {
    await auto("record", "start", "add-note", "1");
    for (const [action = "", ...args] of [
      ["launch"],
      ["tap", "desc:New note"],
      ["text", title, "--into", "id:title"],
      ["tap", "Save"],
      ["assert-visible", title],
      ["stop"],
    ]) {
      await auto("record", action, "1", ...args);
    }
  }
  await auto("train", "add-note");
  await auto("run", "program", "add-note", "1-3", "--var", "title=Bread");
  await auto("flows", "save", "checkout", await farm.file("checkout.yaml", typo));
  const failed = await startRun(farm, { name: "checkout", selector: "2-3", video: true });
  await farm.sf("tasks", failed, "--wait").catch(() => {});
  await auto("values", "set", "city", "Berlin");
  await auto(
    "profiles",
    "save",
    await farm.file("notes.yaml", `package: ${notes}\nroles:\n  new: "desc:New note"\nnever_tap:\n  - Delete all\n`),
  );
  await auto("schedule", "add", "Nightly smoke test", "flow", "examples/add-note", "running", "--cron", "0 3 1 1 *");
  await farm.sf("vpn", "import", await farm.file("berlin.conf", wireguard()));
  await farm.sf("gateway", "add", "office", "--profile", "berlin");
  await farm.sf("token", "create", "ci", "--scope", "operate");
  await farm.sf("push", "1", await farm.file("receipt.txt", "Milk 1.19\n"));
  await farm.sf("apps", "add", sample("shop-1.apk"), sample("shop-2.apk"));
  await farm.sf("app", "install", "1", shop);
  await farm.sf("app", "install", "2", `${shop}-1`);
  await farm.sf("backup", "create", "3");
  await farm.sf("backup", "farm");
  await farm.sf("snapshot", "save", "3", "signed-in");
  await farm.sf("camera", "add", sample("red.png"), sample("clip.mp4"));
  await farm.sf("camera", "play", "1-2", "clip.mp4");
  const chat = await furnishAI(farm, model);
  // Paused, so that nothing is ever sent.
  await farm.post("/api/channels", { name: "on-call", kind: "webhook", url: `${farm.url}/no-receiver`, events: ["tunnels"] });
  await farm.sf("channel", "pause", "on-call");
  const lease = await furnishLeases(farm);
  await farm.sf("tasks", agentTask, "--wait");

  const under = (page: string, tabs: string): [string, string][] =>
    tabs.split(" ").map((tab) => [`${page.split("/")[0]}-${tab}`, `${page}/${tab}`]);
  return Object.fromEntries([
    ...["dashboard", "androids", "control", "leases"].map((page) => [page, page]),
    ["lease", `leases/${lease}`],
    ...under("android/1", "screen overview apps logs shell files network settings"),
    ...under("automation", "runs record programs flows values schedules apps"),
    ["run", `automation/runs/${failed}`],
    ["dataset", "automation/record/add-note"],
    ["program", "automation/programs/add-note"],
    ["flow", "automation/flows/checkout"],
    ["profile", `automation/apps/${notes}`],
    ...under("workdirs", "files agents"),
    ["workdir", "workdirs/files/notes"],
    ["workdir-search", "workdirs/files/notes?search=note"],
    ["workdir-file", "workdirs/files/notes?path=flows/checkout.yaml&line=6"],
    ["agent-task", `workdirs/agents/${agentTask}`],
    ...under("network", "tunnels profiles gateways logins"),
    ...under("apps", "library matrix"),
    ["app", `apps/library?app=${shop}-2`],
    ...under("media", "cameras files stream"),
    ...under("backups", "androids farm snapshots"),
    ["assistant", "assistant"],
    ["chat", `assistant/${chat}`],
    ...under("pilot", "sessions repair bench"),
    ["pilot-session", `pilot/sessions/${session}`],
    ["pilot-diff", `pilot/sessions/${repair}`],
    ["approvals", "approvals"],
    ...under("access", "policy models secrets oauth"),
    ...under("system", "usage doctor images"),
    ...under("settings", "farm tokens channels audit"),
  ]);
}
