import type { JSX } from "preact";
import { address } from "../api/client";
import { inOrder } from "../lib/format";
import { href } from "../lib/router";

/** The path of a workdir's top. */
export const top = ".";

/** The link to a file or a folder of a workdir. */
export const workdirHref = (name: string, path = top, more: Record<string, string | number | undefined> = {}): string =>
  address(href("workdirs", "files", name), { path: path === top ? undefined : path, ...more });

/** A name or a path, which can disguise neither itself nor the text around it. */
export const FileName = ({ of }: { of: string }): JSX.Element => <bdi>{inOrder(of)}</bdi>;

/** A workdir by its name, or something in it by its path. */
export function WorkdirLink({ name, path }: { name: string; path?: string }): JSX.Element {
  return (
    <a href={workdirHref(name, path)}>
      <FileName of={path ?? name} />
    </a>
  );
}
