import type { Attributes, FunctionComponent, JSX } from "preact";
import { useQuery } from "../api/query";
import { Loaded } from "./State";

/** A component whose code is too large for the first load. */
export function Lazy<P extends object>({ load, props }: { load: () => Promise<FunctionComponent<P>>; props: P & Attributes }): JSX.Element {
  const query = useQuery(() => load().catch(() => Promise.reject(new Error("This part of the panel did not load. Reload the page."))));
  return <Loaded query={query}>{(Component) => <Component {...props} />}</Loaded>;
}
