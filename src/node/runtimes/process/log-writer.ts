import { closeSync, mkdirSync, openSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import type { Readable } from "node:stream";
import type { Environment } from "../../../environment/environment.ts";
import { messageOf } from "../../../environment/errors.ts";

/** A longer line is written in parts, which readers join again. */
const LONGEST_PART = 16 * 1024;

/** Writes a container's output as CRI's log lines. Text is handled as Latin-1, which keeps every byte. */
export class LogWriter {
  readonly #path: string;
  readonly #environment: Environment;
  #descriptor: number | undefined;
  #hasFailed = false;

  constructor(path: string, environment: Environment) {
    this.#path = path;
    this.#environment = environment;
    mkdirSync(dirname(path), { recursive: true });
    this.reopen();
  }

  /** Resolves when the stream has closed. */
  record(output: Readable, stream: "stdout" | "stderr"): Promise<void> {
    let unfinished = "";
    output.on("data", (chunk: Buffer) => {
      const lines = (unfinished + chunk.toString("latin1")).split("\n");
      unfinished = lines.pop() ?? "";
      this.#write(
        stream,
        "F",
        lines.map((line) => line.replace(/\r$/, "")),
      );
      if (unfinished.length < LONGEST_PART) return;
      this.#write(stream, "P", [unfinished]);
      unfinished = "";
    });
    return new Promise((resolve) => {
      output.once("close", () => {
        if (unfinished !== "") this.#write(stream, "P", [unfinished]);
        resolve();
      });
    });
  }

  reopen(): void {
    const descriptor = openSync(this.#path, "a", 0o640);
    this.close();
    this.#descriptor = descriptor;
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  /** Writing at once keeps the two streams in order and needs no buffer. What a full disk refuses is lost. */
  #write(stream: string, tag: "F" | "P", lines: readonly string[]): void {
    if (this.#descriptor === undefined || lines.length === 0) return;
    const prefix = `${new Date(this.#environment.clock.nowMs()).toISOString()} ${stream} ${tag} `;
    try {
      writeSync(this.#descriptor, lines.map((line) => `${prefix}${line}\n`).join(""), null, "latin1");
    } catch (error) {
      if (!this.#hasFailed)
        this.#environment.log.warn("cannot write a log", { path: this.#path, error: messageOf(error) });
      this.#hasFailed = true;
    }
  }
}
