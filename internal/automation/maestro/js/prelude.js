// biome-ignore-all lint/suspicious/noRedundantUseStrict: this is run as a script, not as a module
// biome-ignore-all lint/suspicious/noShadowRestrictedNames: a flow's variable may replace the global
// biome-ignore-all lint/complexity/noArguments: a parameter's name would be seen by scripts
// biome-ignore-all lint/security/noGlobalEval: it runs scripts, in the sandbox

// Sets up what Maestro gives a script, and returns the function that runs one.
// evaluate is apart from the rest, so that a script sees none of its names.
((/** @type {(source: string) => unknown} */ evaluate) => (/** @type {Host} */ host) => {
  "use strict";
  // A variable may take the place of any of these.
  const {
    Object,
    String,
    Number,
    Error,
    Date,
    RegExp,
    Math,
    JSON: { parse, stringify },
  } = globalThis;
  /** @type {(value: unknown) => string} */
  const show = (value) => {
    if (value === null || typeof value !== "object" || value instanceof Error || value instanceof Date || value instanceof RegExp) {
      return String(value);
    }
    try {
      return stringify(value);
    } catch {
      return String(value);
    }
  };

  /** @type {(...values: unknown[]) => void} */
  const log = (...values) => host.log(values.map(show).join(" "));

  /** @type {(method: unknown, url: unknown, options?: Options) => unknown} */
  const send = (method, url, options) => {
    const { body, headers, multipartForm } = options ?? {};
    /** @type {(object: object) => string[][]} */
    const pairs = (object) =>
      Object.entries(object).map(([name, value]) => {
        if (value?.filePath !== undefined)
          throw new Error("scripts read no files, so a filePath cannot be sent; send the content as a field");
        return [name, String(value)];
      });
    const { error, ...response } = parse(
      host.send(
        stringify({
          method: String(method),
          url: String(url),
          body: typeof body === "string" ? body : "",
          headers: pairs(headers ?? {}),
          form: multipartForm ? pairs(multipartForm) : null,
        }),
      ),
    );
    if (error) throw new Error(error);
    return response;
  };
  /** @type {Record<string, Verb>} */
  const http = { request: (url, options) => send(options?.method ?? "GET", url, options) };
  for (const verb of ["get", "post", "put", "delete"]) http[verb] = (url, options) => send(verb.toUpperCase(), url, options);

  /** @type {(kind: string, a?: unknown, b?: unknown) => unknown} */
  const make = (kind, a, b) => host.fake(kind, Number(a) | 0, Number(b) | 0);
  /** @type {Record<string, Record<string, (a: unknown, b: unknown) => unknown>>} */
  const providers = {};
  for (const kind of host.fakerKinds) {
    const [provider, method] = kind.split(".");
    providers[provider] ??= {};
    providers[provider][method] = (a, b) => make(kind, a, b);
  }
  /** @type {Record<string, (text: string) => unknown>} */
  const faker = {
    expression: (text) =>
      text.replace(/#\{([\w.]+)([^}]*)}/g, (_, call, rest) => {
        const kind = host.fakerKind(call);
        if (!kind) throw new Error(`faker has no ${call}; docs/maestro.md lists what it has`);
        return String(make(kind, ...(rest.match(/-?\d+/g) ?? [])));
      }),
  };
  for (const name of Object.keys(providers)) faker[name] = () => providers[name];

  /** @type {{ platform: string, copiedText?: string }} */
  const maestro = { platform: "android" };
  Object.assign(globalThis, {
    http,
    faker,
    maestro,
    output: {},
    console: { log, info: log, warn: log, error: log, debug: log },
    json: (/** @type {string} */ text) => parse(text),
    relativePoint: (/** @type {number} */ x, /** @type {number} */ y) => `${Math.ceil(x * 100)}%,${Math.ceil(y * 100)}%`,
  });
  const standard = Object.getOwnPropertyDescriptors(globalThis);
  // A name that nothing declares is undefined, so that ${NAME || 'default'} works.
  Object.setPrototypeOf(globalThis, new Proxy(Object.prototype, { has: () => true }));

  const globals = /** @type {Record<string, unknown>} */ (globalThis);
  /** @type {string[]} */
  let shadowed = [];
  /** @type {(source: string, wantValue: boolean, env: Record<string, string>, copied: unknown) => string} */
  return (source, wantValue, env, copied) => {
    // Only output lasts from one script to the next.
    for (const name of Object.keys(globalThis)) {
      if (!Object.hasOwn(standard, name)) delete globals[name];
    }
    for (const name of shadowed) Object.defineProperty(globalThis, name, standard[name]);
    shadowed = [];
    for (const name of Object.keys(env)) {
      if (host.builtIn.includes(name) || standard[name]?.writable === false) continue;
      if (Object.hasOwn(standard, name)) shadowed.push(name);
      globals[name] = env[name];
    }
    if (copied !== null) maestro.copiedText = String(copied);
    const value = evaluate(source);
    return wantValue ? show(value) : "";
  };
})(function () {
  return eval(arguments[0]);
});
