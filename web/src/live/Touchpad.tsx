import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { useLatest } from "../lib/hooks";
import { failed } from "../ui/toast";
import type { Sink } from "./input";
import { inputOfKey } from "./keys";
import { Hand, pointOf, wheel } from "./touch";

/** The most that scrcpy puts on an Android's clipboard, in bytes. */
const longestPaste = 262_130;

/** What the other buttons of a mouse press, as in scrcpy. */
const buttonKeys: Record<number, string> = { 1: "HOME", 2: "BACK" };

/** Lies over a screen and takes its input. It is a text area, so that input methods, pasting and phones' keyboards work. */
export function Touchpad({ label, sink }: { label: string; sink: Sink }): JSX.Element {
  const latest = useLatest(sink);
  const [hand, turn] = useMemo(() => {
    const send: Sink = (input) => latest.current(input);
    const own = new Hand(send);
    return [own, wheel(own, send)] as const;
  }, []);

  function type(area: HTMLTextAreaElement): void {
    if (area.value) sink({ type: "text", text: area.value });
    area.value = "";
  }

  return (
    <textarea
      class="touchpad"
      aria-label={label}
      autocapitalize="off"
      autocomplete="off"
      spellcheck={false}
      onPointerDown={(event) => {
        // Under a finger, the focus would bring up the phone's own keyboard at every tap.
        event.preventDefault();
        event.currentTarget.inputMode = event.pointerType === "touch" ? "none" : "text";
        event.currentTarget.focus({ preventScroll: true });
        if (event.altKey) return; // that click is the inspector's
        const key = buttonKeys[event.button];
        if (key) return sink({ type: "key", key });
        event.currentTarget.setPointerCapture(event.pointerId);
        hand.press(event.pointerId, pointOf(event, event.currentTarget), event.ctrlKey || event.metaKey);
      }}
      onPointerMove={(event) => hand.move(event.pointerId, pointOf(event, event.currentTarget))}
      onPointerUp={(event) => hand.lift(event.pointerId)}
      onLostPointerCapture={(event) => hand.lift(event.pointerId, "cancel")}
      onContextMenu={(event) => event.preventDefault()}
      onWheel={(event) => {
        event.preventDefault();
        turn(event, pointOf(event, event.currentTarget));
      }}
      onKeyDown={(event) => {
        const input = !event.isComposing && inputOfKey(event);
        if (!input) return;
        event.preventDefault();
        sink(input);
      }}
      onInput={(event) => !event.isComposing && type(event.currentTarget)}
      onCompositionEnd={(event) => type(event.currentTarget)}
      onPaste={(event) => {
        event.preventDefault();
        const text = event.clipboardData?.getData("text/plain") ?? "";
        if (new Blob([text]).size > longestPaste)
          failed("That text is over 256 KiB, which is too long to paste. Drop it on the screen as a file.");
        else if (text) sink({ type: "paste", text });
      }}
    />
  );
}
