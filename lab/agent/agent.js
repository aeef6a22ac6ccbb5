// A coding agent on the Agent Client Protocol's own SDK, with a script in place of a model.
// Its argument is the node_modules that has the SDK.
//
// Given a failed run, it puts the nearest element's label in place of the one that was sought.
// Given a prompt with a line "script:", it runs what follows as JavaScript, with `tools` in scope.

const fs = require("node:fs");
const path = require("node:path");
const { Readable, Writable } = require("node:stream");

async function main() {
  const acp = await import(require.resolve("@agentclientprotocol/sdk", { paths: [process.argv[2]] }));
  const { agent, client } = acp.methods;
  let calls = 0;

  function toolsOf(peer, sessionId) {
    const update = (change) => peer.notify(client.session.update, { sessionId, update: change });
    const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: String(text) } });
    // As real agents do, it announces a call whole, and then asks about it by its id.
    async function ask(call, kinds = ["allow_always", "allow_once", "reject_once"]) {
      const toolCallId = `call-${++calls}`;
      await update({ sessionUpdate: "tool_call", toolCallId, status: "pending", ...call });
      const options = kinds.map((kind) => ({ kind, optionId: kind, name: kind }));
      const { outcome } = await peer.request(client.session.requestPermission, { sessionId, toolCall: { toolCallId }, options });
      await update({ sessionUpdate: "tool_call_update", toolCallId, status: outcome.optionId === "allow_once" ? "completed" : "failed" });
      return outcome.optionId ?? outcome.outcome;
    }
    async function edit(name, from, to) {
      const oldText = fs.readFileSync(name, "utf8");
      const newText = oldText.replaceAll("\r\n", "\n").replace(from, to);
      const answer = await ask({
        kind: "edit",
        title: `Edit ${name}`,
        content: [{ type: "diff", path: path.resolve(name), oldText, newText }],
      });
      if (answer === "allow_once") fs.writeFileSync(name, newText);
      await say(answer === "allow_once" ? `I have changed ${name}.` : `I may not change ${name}.`);
    }
    const attempt = async (action) => {
      try {
        return await action();
      } catch (error) {
        return error.code;
      }
    };
    return { fs, require, peer, sessionId, say, ask, edit, attempt, forever: () => new Promise(() => setInterval(() => {}, 1000)) };
  }

  async function mend(prompt, { say, edit }) {
    const flow = JSON.parse(prompt.match(/The UI flow (".*?"),/)[1]);
    const sought = prompt.match(/^Step \d+, .*?: .*?"(?:\w+:)?(.*?)"/m)?.[1];
    const nearest = prompt.match(/most like the one sought:\n.*? (?:text|desc)="(.*?)"/)?.[1];
    if (!sought || !nearest) return say("The app is at fault, not the flow.");
    await say(`The flow looks for "${sought}", `);
    await say(`and the screen has "${nearest}".`);
    await edit(flow, sought, nearest);
  }

  acp
    .agent({ name: "scripted" })
    .onRequest(agent.initialize, () => ({ protocolVersion: acp.PROTOCOL_VERSION, agentCapabilities: {} }))
    .onRequest(agent.session.new, () => {
      if (process.env.SIGNED_OUT) throw acp.RequestError.authRequired();
      return { sessionId: "one" };
    })
    .onRequest(agent.session.prompt, async ({ params, client: peer }) => {
      const prompt = params.prompt[0].text;
      const tools = { prompt, ...toolsOf(peer, params.sessionId) };
      const script = prompt.match(/script:\n([\s\S]*?)(?:\nend\n|$)/)?.[1];
      const stopReason = await (script
        ? new Function("tools", `with (tools) return (async () => { ${script} })()`)(tools)
        : mend(prompt, tools));
      return { stopReason: stopReason ?? "end_turn" };
    })
    .onNotification(agent.session.cancel, () => {})
    .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
}

main();
