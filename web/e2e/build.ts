import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Builds the panel and sf, unless SF_BUILT names the folder of a build. */
export default function build(): (() => void) | undefined {
  if (process.env.SF_BUILT) return undefined;
  const folder = mkdtempSync(join(tmpdir(), "sf-built-"));
  execFileSync("npm", ["run", "--silent", "build", "--", "--logLevel", "warn"], { stdio: "inherit" });
  execFileSync("go", ["build", "-o", `${folder}/`, "../cmd/sf"], { stdio: "inherit" });
  process.env.SF_BUILT = folder;
  return () => rmSync(folder, { recursive: true });
}
