import { address } from "./client";
import type { StreamError } from "./schema";

export interface SocketHandlers<Message> {
  open?: () => void;
  message?: (message: Message) => void;
  binary?: (data: ArrayBuffer) => void;
  /** Gets the daemon's reason, if it gave one. Return false to stay closed. */
  closed?: (why?: StreamError) => boolean | undefined;
}

const firstRetry = 250;
const lastRetry = 4000;
const policyViolation = 1008;

/** A WebSocket to the daemon that opens again when it drops, until close is called. */
export class Socket<Message extends object, Sent = never> {
  #socket?: WebSocket;
  #timer?: ReturnType<typeof setTimeout>;
  #retry = firstRetry;
  readonly #url: string;
  readonly #on: SocketHandlers<Message>;

  constructor(path: string, query: Parameters<typeof address>[1], handlers: SocketHandlers<Message>) {
    this.#url = location.origin.replace(/^http/, "ws") + address(path, query);
    this.#on = handlers;
    this.#connect();
  }

  #connect(): void {
    const socket = new WebSocket(this.#url);
    const began = Date.now();
    let why: StreamError | undefined;
    this.#socket = socket;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.#on.open?.();
    socket.onmessage = ({ data }) => {
      if (typeof data !== "string") return this.#on.binary?.(data);
      const message = JSON.parse(data);
      if (message.type === "error" && !message.id && !message.event) why = message;
      else this.#on.message?.(message);
    };
    socket.onclose = ({ code, reason }) => {
      // The event socket gives its reason only here.
      if (code === policyViolation && reason) why ??= { type: "error", code: "unauthorized", message: reason };
      if (Date.now() - began > lastRetry) this.#retry = firstRetry;
      this.drop(why);
    };
  }

  /** Sends a message, and says whether the socket was open for it. */
  send(message: Sent | Uint8Array<ArrayBuffer>): boolean {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(message instanceof Uint8Array ? message : JSON.stringify(message));
    return true;
  }

  /** Gives this connection up, as if it had been lost. */
  drop(why?: StreamError): void {
    this.close();
    this.#timer = setTimeout(() => this.#connect(), this.#retry);
    this.#retry = Math.min(this.#retry * 2, lastRetry);
    if (this.#on.closed?.(why) === false) this.close();
  }

  close(): void {
    clearTimeout(this.#timer);
    const socket = this.#socket;
    this.#socket = undefined;
    if (!socket) return;
    socket.onmessage = socket.onclose = null;
    // Closing one that is still opening would be logged as a failure.
    if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close();
    else socket.close();
  }
}
