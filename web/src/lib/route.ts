export interface Route {
  parts: string[];
  query: URLSearchParams;
}

/** Reads the part of an address after its #. Whatever was typed there, it gives a route. */
export function parseRoute(hash: string): Route {
  const [path = "", ...query] = hash.replace(/^#/, "").split("?");
  return { parts: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(query.join("?")) };
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
