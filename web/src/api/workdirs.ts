import { api } from "./client";
import { type Query, useQuery } from "./query";
import type { WorkdirList } from "./schema";

/** No token can add a workdir, so the panel only says how. */
export const addWorkdir = "sf workdir add NAME DIR --write";

export const useWorkdirs = (wanted = true): Query<WorkdirList> =>
  useQuery(wanted && (() => api.get("/api/workdirs")), { topics: ["workdirs", "config"] });
