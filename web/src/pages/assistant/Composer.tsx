import { ArrowUp, Square } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { messageOf } from "../../api/client";
import { Button } from "../../ui/Button";
import { Notice } from "../../ui/State";

interface ComposerProps {
  /** If it fails, the text stays. */
  onSend: (text: string) => Promise<unknown>;
  /** Given while the model answers, when nothing can be sent. */
  onStop?: () => Promise<unknown>;
  children?: ComponentChildren;
}

export function Composer({ onSend, onStop, children }: ComposerProps): JSX.Element {
  const box = useRef<HTMLTextAreaElement>(null);
  const sending = useRef(false);
  const [error, setError] = useState<string>();
  async function send(): Promise<void> {
    const typed = box.current?.value ?? "";
    if (!typed.trim() || onStop || sending.current) return;
    sending.current = true;
    try {
      await onSend(typed.trim());
      if (box.current?.value.startsWith(typed)) box.current.value = box.current.value.slice(typed.length);
      setError(undefined);
    } catch (failure) {
      setError(messageOf(failure));
    }
    sending.current = false;
  }
  function pressed(event: KeyboardEvent): void {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    void send();
  }
  return (
    <div class="composer">
      {error && <Notice tone="bad" text={error} />}
      <div class="field">
        <textarea ref={box} rows={2} aria-label="Message" placeholder="Ask about the farm, or say what to do" onKeyDown={pressed} />
      </div>
      <div class="row">
        {children}
        <div class="row end">
          {onStop ? (
            <Button key="stop" icon={Square} label="Stop answering" onClick={onStop} />
          ) : (
            <Button key="send" kind="primary" icon={ArrowUp} label="Send" onClick={send} />
          )}
        </div>
      </div>
    </div>
  );
}
