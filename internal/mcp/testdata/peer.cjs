// Uses the farm through the TypeScript SDK. Its arguments are a URL, or the command of a stdio server.
const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { UnauthorizedError } = require("@modelcontextprotocol/sdk/client/auth.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

const [target, ...args] = process.argv.slice(2);
const kept = {};
const authProvider = {
  redirectUrl: "http://localhost:9/callback",
  clientMetadata: { client_name: "TypeScript peer", redirect_uris: ["http://localhost:9/callback"] },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => Object.assign(kept, { client }),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => Object.assign(kept, { tokens }),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => Object.assign(kept, { verifier }),
  // As the owner would, in a browser.
  async redirectToAuthorization(url) {
    const request = (await (await fetch(url)).text()).match(/name="request" value="([^"]+)"/)[1];
    const body = new URLSearchParams({ request, proof: process.env.PROOF, answer: "allow" });
    const answer = await fetch(new URL("/authorize", url), { method: "POST", body, redirect: "manual" });
    kept.code = new URL(answer.headers.get("location")).searchParams.get("code");
  },
};

async function connect() {
  const client = new Client({ name: "typescript-peer", version: "1" });
  if (!target.startsWith("http:")) {
    await client.connect(new StdioClientTransport({ command: target, args }));
    return client;
  }
  const transport = () => new StreamableHTTPClientTransport(new URL(target), { authProvider });
  const first = transport();
  await assert.rejects(new Client({ name: "stranger", version: "1" }).connect(first), UnauthorizedError);
  await first.finishAuth(kept.code);
  await client.connect(transport());
  const before = kept.tokens.refresh_token;
  kept.tokens.access_token = "worn-out";
  await client.ping();
  assert.notEqual(kept.tokens.refresh_token, before);
  return client;
}

async function main() {
  const client = await connect();
  assert.ok((await client.listTools()).tools.some((tool) => tool.name === "tap"));
  assert.match((await client.readResource({ uri: "farm://android/1" })).contents[0].text, /booted/);
  assert.match((await client.getPrompt({ name: "diagnose_boot", arguments: { id: "1" } })).messages[0].content.text, /get_android/);
  const picture = await client.callTool({ name: "screenshot", arguments: { id: 1 } });
  assert.ok(picture.content.some((block) => block.type === "image"));
  // The test approves once this has heard that the call waits.
  const onprogress = ({ message }) => console.log("progress:", message);
  const pressed = await client.callTool({ name: "press_key", arguments: { selector: "1", key: "HOME" } }, undefined, { onprogress });
  assert.ok(!pressed.isError, pressed.content[0].text);
  await client.close();
  console.log("all is well");
}

main();
