import type { LiveInput } from "../api/schema";

const names: Record<string, string> = {
  Enter: "ENTER",
  Backspace: "DEL",
  Delete: "FORWARD_DEL",
  Escape: "BACK",
  ArrowUp: "DPAD_UP",
  ArrowDown: "DPAD_DOWN",
  ArrowLeft: "DPAD_LEFT",
  ArrowRight: "DPAD_RIGHT",
  Home: "MOVE_HOME",
  End: "MOVE_END",
  PageUp: "PAGE_UP",
  PageDown: "PAGE_DOWN",
};

const metaShift = 1;
const metaControl = 4096;

type Key = Pick<KeyboardEvent, "key" | "ctrlKey" | "metaKey" | "altKey" | "shiftKey">;

/**
 * What a key means to an Android. The rest are the browser's: Tab leaves the screen, and
 * characters and pastes come as text, so that every layout and input method works.
 */
export function inputOfKey({ key, ctrlKey, metaKey, altKey, shiftKey }: Key): LiveInput | undefined {
  if (altKey) return undefined; // also AltGr, which types characters
  const command = ctrlKey || metaKey;
  const meta = (shiftKey ? metaShift : 0) | (command ? metaControl : 0);
  const letter = key.toUpperCase();
  if (Object.hasOwn(names, key)) return { type: "key", key: names[key], meta };
  if (command && letter === "C" && !shiftKey) return { type: "copy" };
  if (command && ["A", "X", "Z"].includes(letter)) return { type: "key", key: letter, meta };
  return undefined;
}
