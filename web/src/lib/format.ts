export const count = (n: number, noun: string, plural = `${noun}s`): string => `${n.toLocaleString("en")} ${n === 1 ? noun : plural}`;

export function bytes(n: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), units.length - 1);
  const value = n / 1024 ** power;
  return `${power > 0 && value < 100 ? value.toFixed(1) : Math.round(value)} ${units[power]}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1).replace(".0", "")} s`;
  const seconds = Math.round(ms / 1000);
  const [big, small] =
    seconds < 3600
      ? [`${Math.floor(seconds / 60)} min`, `${seconds % 60} s`]
      : [`${Math.floor(seconds / 3600)} h`, `${Math.floor(seconds / 60) % 60} min`];
  return small.startsWith("0 ") ? big : `${big} ${small}`;
}

/** The time that is left, as on a clock: 4:05, or 1:00:00. */
export function countdown(ms: number): string {
  const seconds = Math.max(Math.ceil(ms / 1000), 0);
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60].slice(seconds < 3600 ? 1 : 0);
  return parts.map((part, i) => String(part).padStart(i ? 2 : 1, "0")).join(":");
}

/** How far a time is from now, in its largest unit. */
export function relative(time: number, now: number): string {
  const seconds = Math.abs(now - time) / 1000;
  if (seconds < 45) return time <= now + 5000 ? "just now" : "in a moment";
  const minutes = Math.round(seconds / 60);
  const span =
    minutes < 60 ? `${minutes} min` : minutes < 1410 ? `${Math.round(minutes / 60)} h` : count(Math.round(minutes / 1440), "day");
  return time < now ? `${span} ago` : `in ${span}`;
}

/** Begins a sentence with a capital, unless it begins with a name such as a file's or a setting's. */
export const sentence = (text: string): string => text.replace(/^[a-z](?=[a-z']*(?:[,:]? |$))/, (letter) => letter.toUpperCase());

/** Spells out the characters that reorder a line, with which `a\u202ekpa.txt` would pass for an APK. */
export const inOrder = (text: string): string =>
  text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);

/** Reads lines of NAME=VALUE. */
export function parsePairs(text: string): Record<string, string> {
  const pairs = lines(text).map((line) => {
    const equals = line.indexOf("=");
    if (equals < 1) throw new Error(`"${line.slice(0, 40)}" is not NAME=VALUE. Write one on each line, such as title=Milk.`);
    return [line.slice(0, equals).trim(), line.slice(equals + 1).trim()];
  });
  return Object.fromEntries(pairs);
}

export const formatPairs = (pairs: Record<string, unknown> = {}): string =>
  Object.entries(pairs)
    .map(([name, value]) => `${name}=${value}`)
    .join("\n");

/** The lines that hold something, without the space around them. */
export const lines = (text: string): string[] =>
  text
    .split(/\r\n?|\n/)
    .map((line) => line.trim())
    .filter(Boolean);
