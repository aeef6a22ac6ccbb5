import { computed } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { isSelector } from "../lib/selector";
import { api } from "./client";
import { androids } from "./farm";
import { useQuery } from "./query";
import type { Instance } from "./schema";

export const isUp = ({ state }: Instance): boolean => state === "starting" || state === "running" || state === "booted";

/** All that a selector can depend on. */
const traits = computed(() => androids.value.map((android) => `${android.id} ${isUp(android)} ${android.tags}`).join());

/**
 * The Androids that a filter shows, kept current. The daemon reads a selector, so that it
 * means here what it means to sf; any other text is looked for in names, tags and models.
 */
export function useFilter(filter: string): { shown?: Instance[]; error?: string } {
  const text = filter.trim().toLowerCase();
  const asks = text !== "all" && isSelector(text);
  const { data, error } = useQuery(
    asks && (async () => new Set((await api.get("/api/instances", { params: { query: { selector: text } } })).instances.map((a) => a.id))),
    { version: asks && `${text} ${traits.value}` },
  );
  const all = androids.value;
  const shown = useMemo(() => {
    if (asks) return error ? undefined : data && all.filter((android) => data.has(android.id));
    if (text === "" || text === "all") return all;
    return all.filter((android) => [android.name, android.model, ...android.tags].some((word) => word?.toLowerCase().includes(text)));
  }, [all, data, error, text, asks]);
  return { shown, error };
}
