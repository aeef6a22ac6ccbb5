import { FitAddon } from "@xterm/addon-fit";
import { Terminal as XTerm } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import { RotateCcw } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { TerminalMessage } from "../../api/schema";
import { can } from "../../api/session";
import { Socket } from "../../api/socket";
import { divertStyles } from "../../lib/csp";
import { Button } from "../../ui/Button";
import { Check } from "../../ui/Form";
import { Notice } from "../../ui/State";

/** A long paste goes in pieces of this size, as the socket takes no message of any length. */
const piece = 16 << 10;

/** The keys that the shell does not get. Tab completes, so Shift and Tab is the way out. */
function isBrowsers({ key, shiftKey, ctrlKey, altKey }: KeyboardEvent, selected: boolean): boolean {
  return key === "Tab" ? shiftKey : ctrlKey && !altKey && (key === "v" || (key === "c" && selected));
}

export function Terminal({ id }: { id: number }): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const [root, setRoot] = useState(false);
  const [attempt, setAttempt] = useState(0);
  const [ended, setEnded] = useState<string>();

  useEffect(() => {
    if (!host.current) return;
    setEnded(undefined);
    const restoreStyles = divertStyles();
    const look = getComputedStyle(host.current);
    const terminal = new XTerm({
      fontFamily: look.fontFamily,
      fontSize: 13,
      scrollback: 5000,
      screenReaderMode: true,
      minimumContrastRatio: 4.5,
      theme: { background: look.backgroundColor, foreground: look.color },
      // A link that the device prints stays text.
      linkHandler: { activate() {} },
    });
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    terminal.open(host.current);
    fit.fit();
    terminal.attachCustomKeyEventHandler((event) => !isBrowsers(event, terminal.hasSelection()));
    // The next Ctrl-C interrupts again.
    terminal.element?.addEventListener("copy", () => terminal.clearSelection());

    let end = "The connection to the shell was lost.";
    const socket = new Socket<TerminalMessage, TerminalMessage>(
      `/api/instances/${id}/terminal`,
      { cols: terminal.cols, rows: terminal.rows, root: root || undefined },
      {
        open: () => socket.send({ type: "resize", cols: terminal.cols, rows: terminal.rows }),
        binary: (data) => terminal.write(new Uint8Array(data)),
        message({ type, code = 0 }) {
          if (type === "exit") end = `The shell ended with status ${code}.`;
        },
        closed(why) {
          setEnded(why?.message ?? end);
          return false;
        },
      },
    );
    terminal.onData((text) => {
      const data = new TextEncoder().encode(text);
      for (let from = 0; from < data.length; from += piece) socket.send(data.slice(from, from + piece));
    });
    terminal.onResize(({ cols, rows }) => socket.send({ type: "resize", cols, rows }));
    const observer = new ResizeObserver(() => fit.fit());
    observer.observe(host.current);
    terminal.focus();
    return () => {
      observer.disconnect();
      socket.close();
      terminal.dispose();
      restoreStyles();
    };
  }, [id, root, attempt]);

  return (
    <>
      {ended && (
        <Notice tone="info" text={ended}>
          <Button icon={RotateCcw} label="New shell" onClick={() => setAttempt(attempt + 1)} />
        </Notice>
      )}
      <div class="row spread">
        <p class="hint">
          <kbd>Shift</kbd> <kbd>Tab</kbd> leaves the terminal, and <kbd>Ctrl</kbd> <kbd>C</kbd> copies what is selected. The shell ends when
          you leave this tab.
        </p>
        {can("admin") && <Check label="As root" checked={root} onChange={setRoot} />}
      </div>
      <div class="console">
        <div ref={host} />
      </div>
    </>
  );
}
