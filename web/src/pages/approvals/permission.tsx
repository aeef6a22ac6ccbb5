import type { JSX } from "preact";
import type { ApprovalCall } from "../../api/schema";
import { Untrusted } from "../../ui/Untrusted";

/** The tool of a request that a coding agent made through the bridge. */
export const permissionTool = "agent_permission";

/** What a coding agent calls the thing that it asks to do. Other calls have none. */
export function PermissionTitle({ call }: { call: ApprovalCall }): JSX.Element | null {
  const title = call.tool === permissionTool && (call.arguments as { title?: string } | null)?.title;
  return title ? <Untrusted by="The coding agent's name for it: untrusted">{title}</Untrusted> : null;
}
