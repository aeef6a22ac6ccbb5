import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { makeSamples } from "./samples";

/** Makes the samples, and builds the panel and sf unless SF_BUILT names the folder of a build. */
export default function build(): () => void {
  const folder = mkdtempSync(join(tmpdir(), "sf-built-"));
  makeSamples(folder);
  process.env.SF_SAMPLES = folder;
  if (!process.env.SF_BUILT) {
    execFileSync("npm", ["run", "--silent", "build", "--", "--logLevel", "warn"], { stdio: "inherit" });
    execFileSync("go", ["build", "-o", `${folder}/`, "../cmd/sf"], { stdio: "inherit" });
    process.env.SF_BUILT = folder;
  }
  return () => rmSync(folder, { recursive: true });
}
