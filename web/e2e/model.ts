import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Farm } from "./farm";

/** What a scripted model does in one turn. An unfinished one writes its text and then says no more. */
export type Turn = { text: string; unfinished?: boolean } | { tool: string; arguments: object } | "silence";

/** A turn in which the model chooses an action for the Pilot. */
export const chooses = (action: string, reason = ""): Turn => ({ text: JSON.stringify({ action, reason }) });

/** A server with Ollama's protocol that plays a script. */
export class ScriptedModel {
  readonly turns: Turn[] = [];
  readonly #server = createServer((request, response) => {
    request.resume();
    if (request.url === "/api/tags") response.end(JSON.stringify({ models: [{ name: "scripted" }] }));
    else this.#answer(response);
  });

  #answer(response: ServerResponse): void {
    const turn = this.turns.shift() ?? { text: "The script has ended." };
    if (turn === "silence") return;
    const said = "tool" in turn ? { tool_calls: [{ function: { name: turn.tool, arguments: turn.arguments } }] } : { content: turn.text };
    const done = "tool" in turn || !turn.unfinished;
    response.write(`${JSON.stringify({ message: { role: "assistant", ...said }, done })}\n`);
    if (done) response.end();
  }

  async start(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Starts it as a farm's default profile, `local`. */
  async serve(farm: Farm): Promise<void> {
    await farm.sf(
      "ai",
      "models",
      "add",
      "local",
      "--provider",
      "ollama",
      "--base-url",
      await this.start(),
      "--model",
      "scripted",
      "--default",
    );
  }

  [Symbol.dispose](): void {
    this.#server.close().closeAllConnections();
  }
}

/** Adds the profile `hosted`, whose key is missing and which is never asked. */
export const addHosted = (farm: Farm): Promise<string> =>
  farm.sf(..."ai models add hosted --provider openai --base-url https://models.test --model large --key-name hosted-key".split(" "));
