import { api, messageOf } from "./client";
import type { LoginRequest } from "./schema";
import { endSession, session } from "./session";

/** The scopes that have no use for the panel. */
const blind: Record<string, string> = {
  assistant: "That token is for AI agents, and cannot look at the farm.",
  handle: "That token is a handle for one lent app, and has no use for the panel. Give it to `sf lease observe` and `sf lease act`.",
};

/** Asks the daemon who this browser is. While it does not answer, a session is kept. */
export async function checkSession(problem?: string): Promise<void> {
  try {
    const { grant, csrf } = await api.get("/api/auth/session");
    const was = session.peek();
    if (!grant && was.state === "in") endSession(problem);
    else if (!grant) session.value = { state: "out", problem: problem ?? (was.state === "out" ? was.problem : undefined) };
    else if (blind[grant.scope]) session.value = { state: "out", problem: blind[grant.scope] };
    else if (JSON.stringify(was) !== JSON.stringify({ state: "in", grant, csrf })) session.value = { state: "in", grant, csrf };
  } catch (error) {
    if (session.peek().state === "unknown") session.value = { state: "unknown", problem: messageOf(error) };
  }
}

/** A browser's tabs share one cookie, so signing in or out in one changes the session of all. */
const tabs = new BroadcastChannel("session");

export function followOtherTabs(): void {
  tabs.onmessage = () => checkSession();
}

export async function signIn(body: LoginRequest): Promise<void> {
  await api.post("/api/auth/login", { body });
  tabs.postMessage("in");
  await checkSession("The browser did not keep the session. Allow cookies for this address.");
}

export async function signOut(): Promise<void> {
  await api.post("/api/auth/logout");
  tabs.postMessage("out");
  session.value = { state: "out" };
}
