// Sets up what Maestro gives a script, and returns the function that runs one.
// evaluate is apart from the rest, so that a script sees none of its names.
(evaluate => host => {
  'use strict';
  // A variable may take the place of any of these.
  const { Object, String, Number, Error, Date, RegExp, Math, JSON: { parse, stringify } } = globalThis;
  const show = value => {
    if (value === null || typeof value !== 'object' || value instanceof Error || value instanceof Date || value instanceof RegExp) {
      return String(value);
    }
    try {
      return stringify(value);
    } catch {
      return String(value);
    }
  };

  const log = (...values) => host.log(values.map(show).join(' '));

  const send = (method, url, options) => {
    const { body, headers, multipartForm } = options ?? {};
    const pairs = object => Object.entries(object).map(([name, value]) => {
      if (value?.filePath !== undefined) throw new Error('scripts read no files, so a filePath cannot be sent; send the content as a field');
      return [name, String(value)];
    });
    const { error, ...response } = parse(host.send(stringify({
      method: String(method), url: String(url), body: typeof body === 'string' ? body : '',
      headers: pairs(headers ?? {}), form: multipartForm ? pairs(multipartForm) : null,
    })));
    if (error) throw new Error(error);
    return response;
  };
  const http = { request: (url, options) => send(options?.method ?? 'GET', url, options) };
  for (const verb of ['get', 'post', 'put', 'delete']) http[verb] = (url, options) => send(verb.toUpperCase(), url, options);

  const make = (kind, a, b) => host.fake(kind, Number(a) | 0, Number(b) | 0);
  const providers = {};
  for (const kind of host.fakerKinds) {
    const [provider, method] = kind.split('.');
    (providers[provider] ??= {})[method] = (a, b) => make(kind, a, b);
  }
  const faker = {
    expression: text => text.replace(/#\{([\w.]+)([^}]*)}/g, (_, call, rest) => {
      const kind = host.fakerKind(call);
      if (!kind) throw new Error(`faker has no ${call}; docs/maestro.md lists what it has`);
      return make(kind, ...(rest.match(/-?\d+/g) ?? []));
    }),
  };
  for (const name of Object.keys(providers)) faker[name] = () => providers[name];

  const maestro = { platform: 'android' };
  Object.assign(globalThis, {
    http, faker, maestro, output: {},
    console: { log, info: log, warn: log, error: log, debug: log },
    json: text => parse(text),
    relativePoint: (x, y) => `${Math.ceil(x * 100)}%,${Math.ceil(y * 100)}%`,
  });
  const standard = Object.getOwnPropertyDescriptors(globalThis);
  // A name that nothing declares is undefined, so that ${NAME || 'default'} works.
  Object.setPrototypeOf(globalThis, new Proxy(Object.prototype, { has: () => true }));

  let shadowed = [];
  return (source, wantValue, env, copied) => {
    // Only output lasts from one script to the next.
    for (const name of Object.keys(globalThis)) {
      if (!Object.hasOwn(standard, name)) delete globalThis[name];
    }
    for (const name of shadowed) Object.defineProperty(globalThis, name, standard[name]);
    shadowed = [];
    for (const name of Object.keys(env)) {
      if (host.builtIn.includes(name) || standard[name]?.writable === false) continue;
      if (Object.hasOwn(standard, name)) shadowed.push(name);
      globalThis[name] = env[name];
    }
    if (copied !== null) maestro.copiedText = String(copied);
    const value = evaluate(source);
    return wantValue ? show(value) : '';
  };
})(function () { return eval(arguments[0]); })
