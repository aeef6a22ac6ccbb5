import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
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

/** A farm in a folder of its own, used as a person would: through sf. */
export class Farm {
  url = "";
  #daemon?: ChildProcess;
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
    let said = "";
    this.url = await new Promise((resolve, reject) => {
      for (const output of [daemon.stdout, daemon.stderr]) {
        output.on("data", (text) => {
          said += text;
          const [, url] = /is serving .* at (http:\S+)\n/.exec(said) ?? [];
          if (url) resolve(url);
        });
      }
      daemon.on("error", reject).on("exit", () => reject(new Error(`sf serve ended: ${said}`)));
    });
  }

  async stop(): Promise<void> {
    const daemon = this.#daemon;
    this.#daemon = undefined;
    if (daemon?.kill()) await once(daemon, "exit");
  }

  async remove(): Promise<void> {
    await this.stop();
    await rm(this.home, { recursive: true, force: true });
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
