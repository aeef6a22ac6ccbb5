import { nest } from "../lib/nested";
import { api } from "./client";

/** Changes settings by their dotted keys. Null goes back to the default. */
export const saveSettings = (changes: Record<string, unknown>) => api.patch("/api/config", { body: { patch: nest(changes) } });
