import type { CallResult } from "../src/api/schema";
import type { Farm } from "./farm";

export type Agent = (tool: string, args: object, wait?: number) => Promise<CallResult>;

/** An agent with an assistant's token. Its calls wait for nothing unless they are told to. */
export async function agentOf(farm: Farm): Promise<Agent> {
  const { token } = await farm.json<{ token: string }>("token", "create", "desk-agent", "--scope", "assistant");
  return (tool, args, wait = 0) => farm.post("/api/ai/calls", { tool, arguments: args, session: "s1", wait }, token);
}
