import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

/** The built program. `npm run e2e` builds it if SF_BUILT does not name its folder. */
const program = (): string => join(process.env.SF_BUILT ?? "", "sf");

/** Nothing here reaches a real adb server, a real Docker Engine, the desktop or a download. */
const settings = `server: {port: 0}
network: {adb_port_base: 0}
adb: {server: "127.0.0.1:1", binary: /no/such/adb}
docker: {host: "unix:///no/such/docker.sock"}
automation: {fetch_helpers: false}
ai: {notify: false}
`;

const acp = join(process.env.SF_LAB ?? join(homedir(), ".cache", "superfarm-lab"), "acp");
const agent = join(import.meta.dirname, "..", "..", "lab", "agent");

/** A bridge.yaml with the lab's scripted agent. */
const agents = JSON.stringify({
  agents: {
    scripted: {
      command: [process.execPath, join(agent, "agent.js"), join(acp, "node_modules")],
      read: [agent, acp, dirname(dirname(process.execPath))],
    },
  },
});

/** Waits until a program prints something, and gives the match. */
function printed(child: ChildProcess, pattern: RegExp): Promise<string[]> {
  let said = "";
  return new Promise((resolve, reject) => {
    for (const output of [child.stdout, child.stderr]) {
      output?.on("data", (text) => {
        said += text;
        const match = pattern.exec(said);
        if (match) resolve(match);
      });
    }
    child.on("error", reject).on("exit", () => reject(new Error(`${child.spawnargs.join(" ")} ended: ${said}`)));
  });
}

async function end(child?: ChildProcess): Promise<void> {
  if (child?.kill()) await once(child, "exit");
}

/** A farm in a folder of its own, used as a person would: through sf. */
export class Farm {
  url = "";
  #daemon?: ChildProcess;
  #bridge?: ChildProcess;
  readonly home: string;

  private constructor(home: string) {
    this.home = home;
  }

  static async create(): Promise<Farm> {
    const farm = new Farm(await mkdtemp(join(tmpdir(), "sf-panel-")));
    await writeFile(join(farm.home, "config.yaml"), settings);
    await farm.start();
    return farm;
  }

  get #env(): NodeJS.ProcessEnv {
    return { PATH: process.env.PATH, HOME: this.home, SUPERFARM_HOME: this.home };
  }

  /** Starts the daemon, on the port that it had before. */
  async start(): Promise<void> {
    const daemon = spawn(program(), ["serve", ...(this.url ? ["--port", new URL(this.url).port] : [])], { env: this.#env });
    this.#daemon = daemon;
    [, this.url = ""] = await printed(daemon, /is serving .* at (http:\S+)\n/);
  }

  async stop(): Promise<void> {
    const daemon = this.#daemon;
    this.#daemon = undefined;
    await end(daemon);
  }

  async remove(): Promise<void> {
    await Promise.all([this.stop(), end(this.#bridge)]);
    for (const folder of [this.home, this.#projects]) await rm(folder, { recursive: true, force: true });
  }

  /** Starts `sf bridge serve`, whose one agent is `scripted`. */
  async bridge(): Promise<void> {
    const config = join(this.home, "bridge.yaml");
    await writeFile(config, agents, { mode: 0o600 });
    this.#bridge = spawn(program(), ["bridge", "serve", "--config", config], { env: this.#env });
    await printed(this.#bridge, /is listening/);
  }

  /** No workdir may lie in the farm's home. */
  get #projects(): string {
    return `${this.home}-projects`;
  }

  /** Makes a folder with these files, adds it as a workdir, and gives its path. */
  async workdir(name: string, files: Record<string, string | Buffer>, ...flags: string[]): Promise<string> {
    const folder = join(this.#projects, name);
    for (const [path, content] of Object.entries(files)) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), content);
    }
    await this.sf("workdir", "add", name, folder, ...flags);
    return folder;
  }

  /** Runs sf, and gives what it printed. */
  async sf(...args: string[]): Promise<string> {
    return (await promisify(execFile)(program(), args, { env: this.#env, maxBuffer: 64 << 20 })).stdout.trim();
  }

  async json<T>(...args: string[]): Promise<T> {
    return JSON.parse(await this.sf("--json", ...args));
  }

  /** Posts to the API, as the owner unless a token is given. A refusal is thrown. */
  async post<T>(path: string, body: object, token?: string, method = "POST"): Promise<T> {
    const headers = { Authorization: `Bearer ${token ?? (await this.token())}`, "Content-Type": "application/json" };
    const answer = await fetch(this.url + path, { method, headers, body: JSON.stringify(body) });
    if (!answer.ok) throw new Error(`${path}: ${await answer.text()}`);
    return answer.json();
  }

  /** Creates simulated Androids, and starts every Android. */
  async boot(count: number, ...flags: string[]): Promise<void> {
    await this.sf("create", "-n", String(count), "--runtime", "sim", ...flags);
    await this.sf("start", "all");
  }

  /** Writes a file into the farm's folder, and gives its path. */
  async file(name: string, text: string): Promise<string> {
    await writeFile(join(this.home, name), text);
    return join(this.home, name);
  }

  /** The link that `sf open` would give a browser. */
  link = (page = "dashboard"): Promise<string> => this.sf("open", page, "--print");

  token = async (): Promise<string> => (await readFile(join(this.home, "secrets", "api-token"), "utf8")).trim();

  /** The app in front on an Android. */
  front = async (id: number): Promise<string> => (await this.json<{ package: string }>("screen", String(id))).package;
}
