import { computed, effect } from "@preact/signals";
import { followApprovals } from "../api/approvals";
import { messageOf } from "../api/client";
import { follow } from "../api/farm";
import { keepLease } from "../api/heartbeat";
import { myLease, session } from "../api/session";
import { checkSession, followOtherTabs, signIn } from "../api/signin";
import { theme } from "../lib/preference";
import { leaving, route, setQuery } from "../lib/router";
import { closeDialog } from "../ui/Dialog";
import { dismissAll } from "../ui/toast";

/** Trades the link's code for a session. The code leaves the address at once, and so the history. */
async function enter(): Promise<void> {
  const code = route.peek().query.get("code");
  if (!code) return checkSession();
  setQuery("code", "");
  // A used link is no reason to turn away a browser that is signed in.
  await signIn({ code }).catch((error) => checkSession(messageOf(error)));
}

/** Only another caller begins the page afresh. A new session of the same one leaves what they are typing. */
const caller = computed(() => session.value.state === "in" && `${session.value.grant.scope} ${session.value.grant.name}`);

/** Sets going all that lives as long as the page. */
export function begin(): void {
  effect(() => {
    document.documentElement.dataset.theme = theme.value;
  });
  effect(() => {
    if (caller.value) return follow((why) => void checkSession(myLease() && why?.message));
    closeDialog();
    return dismissAll();
  });
  route.subscribe(closeDialog);
  addEventListener("hashchange", () => route.peek().query.has("code") && enter());
  addEventListener("beforeunload", (event) => leaving.guard && event.preventDefault());
  // A file that misses the screen would otherwise replace the panel.
  for (const name of ["dragover", "drop"] as const) {
    addEventListener(
      name,
      (event) => event.dataTransfer?.types.includes("Files") && !(event.target instanceof HTMLInputElement) && event.preventDefault(),
    );
  }
  followOtherTabs();
  followApprovals();
  keepLease();
  void enter();
}
