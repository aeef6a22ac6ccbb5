/** What sandbox.go lends to the prelude. */
interface Host {
  log(line: string): void;
  send(request: string): string;
  builtIn: string[];
  fakerKinds: string[];
  fakerKind(call: string): string;
  fake(kind: string, a: number, b: number): unknown;
}

/** What a script may give a request. */
interface Options {
  method?: unknown;
  body?: unknown;
  headers?: object;
  multipartForm?: object;
}

type Verb = (url: unknown, options?: Options) => unknown;
