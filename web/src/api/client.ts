import createClient, { type FetchOptions } from "openapi-fetch";
import type { ErrorBody, Problem, paths } from "./schema";
import { endSession, session } from "./session";

/** A refusal by the daemon, or its silence, in words for a person. */
export class ApiError extends Error {
  readonly code: string;
  /** The mistakes in a file that was refused. */
  readonly problems: Problem[];
  constructor(code: string, message: string, problems: Problem[] = []) {
    super(message);
    this.code = code;
    this.problems = problems;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

const unreachable = (): ApiError => new ApiError("unreachable", "The farm does not answer. Check that `sf serve` is running.");

function refusal(status: number, body: unknown): ApiError {
  const error = (body as Partial<ErrorBody> | null | undefined)?.error;
  if (status === 401 && session.value.state === "in") endSession(error?.code === "lease_ended" ? error.message : undefined);
  return new ApiError(
    error?.code ?? "internal",
    error?.message ?? `The farm answered with status ${status}. Its log may say why.`,
    error?.detail?.problems as Problem[] | undefined,
  );
}

function headers(): Record<string, string> {
  const now = session.peek();
  return { "X-SF-Caller": "panel", ...(now.state === "in" && now.csrf ? { "X-SF-CSRF": now.csrf } : {}) };
}

// The daemon takes a list as one value with commas, and of a repeated name only the first.
const http = createClient<paths>({ querySerializer: { array: { style: "form", explode: false } } });

type Verb = "get" | "post" | "put" | "patch" | "delete";
type PathOf<V extends Verb> = { [P in keyof paths]: paths[P][V] extends { responses: unknown } ? P : never }[keyof paths];
type AnswerOf<Operation> = Operation extends { responses: infer R }
  ? R[Exclude<keyof R, "default">] extends { content: { "application/json": infer Body } }
    ? Body
    : never
  : never;
type Method<V extends Verb> = <P extends PathOf<V>>(path: P, init?: FetchOptions<paths[P][V]>) => Promise<AnswerOf<paths[P][V]>>;

/** Makes a method that gives the answer's body, or throws an ApiError. */
function method<V extends Verb>(verb: V): Method<V> {
  const request = http.request as (
    verb: Verb,
    path: string,
    init: object,
  ) => Promise<{ data?: never; error?: unknown; response: Response }>;
  return async (path, init) => {
    const { data, error, response } = await request(verb, path, { ...init, headers: headers() }).catch(() => {
      throw unreachable();
    });
    if (!response.ok) throw refusal(response.status, error);
    return data as never;
  };
}

export const api = { get: method("get"), post: method("post"), put: method("put"), patch: method("patch"), delete: method("delete") };

/** The init of a request that has only the variables of its path. */
export const at = <const P>(path: P): { params: { path: P } } => ({ params: { path } });

type Query = Record<string, string | number | boolean | undefined>;

/** Adds a query to a path, for what the browser fetches itself: links, pictures and sockets. */
export function address(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/** Posts a file. Only XMLHttpRequest tells how much of it has gone. */
export function upload<P extends PathOf<"post">>(
  path: P,
  file: File,
  options: { query?: Query; path?: Record<string, string>; onProgress?: (part: number) => void },
): Promise<AnswerOf<paths[P]["post"]>> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const filled = path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(options.path?.[name] ?? ""));
    request.open("POST", address(filled, { filename: file.name, ...options.query }));
    request.responseType = "json";
    for (const [name, value] of Object.entries({ ...headers(), "Content-Type": "application/octet-stream" })) {
      request.setRequestHeader(name, value);
    }
    request.upload.onprogress = (event) => options.onProgress?.(event.loaded / Math.max(event.total, 1));
    request.onload = () => (request.status < 300 ? resolve(request.response) : reject(refusal(request.status, request.response)));
    request.onerror = () => reject(new ApiError("unreachable", `${file.name} was not sent. It may be a folder, or the farm may be down.`));
    request.send(file);
  });
}
