import type { Duplex, Readable, Writable } from "node:stream";

/** Which of a program's streams the client wants. With a terminal, all output comes as `stdout`. */
export type StreamChoice = {
  readonly stdin: boolean;
  readonly stdout: boolean;
  readonly stderr: boolean;
  readonly tty: boolean;
};

export type TerminalSize = { readonly columns: number; readonly rows: number };

/** A connection to a running program. A stream is present if it was chosen. */
export type Session = {
  readonly stdin?: Writable;
  readonly stdout?: Readable;
  readonly stderr?: Readable;
  resize(size: TerminalSize): void;
  readonly outcome: Promise<Outcome>;
  /** The client has gone. */
  close(): void;
};

export type Outcome = { readonly exitCode: number } | { readonly failure: string };

/** What `kubectl exec`, `attach` and `port-forward` need of a runtime. */
export interface Streams {
  exec(containerId: string, command: readonly string[], choice: StreamChoice): Promise<Session>;
  attach(containerId: string, choice: StreamChoice): Promise<Session>;
  /** A TCP connection to a port of the pod. A refusal may come later, as the stream's error. */
  connect(sandboxId: string, port: number): Promise<Duplex>;
}
