// Whom the daemon lets use an Android. It checks again; this only spares people a refusal.
import type { Instance } from "./schema";
import { can, myLease } from "./session";

/** Says whether the Android is not kept for somebody else. What the token's scope allows is for `can` to say. */
export function mayUse({ lease }: Instance): boolean {
  if (!lease) return !myLease();
  return lease.state === "leased" ? lease.lease === myLease() : lease.state !== "resetting" && can("admin");
}

export const mayWatch = (android: Instance): boolean => can("admin") || mayUse(android);

/** Starting, stopping and the like, which a lease leaves to the farm. */
export const mayManage = (android: Instance): boolean => can("member") && mayUse(android);

/** Who has an Android, in a few words. */
export function tenancyOf({ lease }: Instance): string | undefined {
  if (!lease) return undefined;
  return {
    leased: lease.lease === myLease() ? "Yours" : `Leased to ${lease.owner}`,
    needs_attention: "Needs an admin",
    resetting: "Being reset",
    set_aside: "Set aside",
    brokered: "Lends an app",
  }[lease.state];
}
