import { signal } from "@preact/signals";
import { parseRoute, type Route } from "./route";

export const route = signal<Route>(parseRoute(location.hash));

/** Set by a page that holds unsaved work. It is given the way on, and takes it if the person agrees. */
export const leaving: { guard?: (proceed: () => void) => void } = {};

addEventListener("hashchange", ({ oldURL, newURL }) => {
  const { guard } = leaving;
  if (!guard) {
    route.value = parseRoute(location.hash);
    return;
  }
  history.replaceState(null, "", oldURL);
  guard(() => {
    leaving.guard = undefined;
    location.href = newURL;
  });
});

/** The link to a page: href("android", 3, "files"). */
export const href = (...parts: (string | number)[]): string => `#/${parts.map(encodeURIComponent).join("/")}`;

export function go(to: string): void {
  location.hash = to;
}

/** Changes the address without a step in the browser's history. */
export function replace(to: string): void {
  history.replaceState(null, "", to);
  route.value = parseRoute(to);
}

/** Sets or, if it is empty, removes one value of the address's query. */
export function setQuery(name: string, value: string): void {
  const { parts, query } = route.peek();
  const next = new URLSearchParams(query);
  if (value) next.set(name, value);
  else next.delete(name);
  replace(href(...parts) + (next.size > 0 ? `?${next}` : ""));
}
