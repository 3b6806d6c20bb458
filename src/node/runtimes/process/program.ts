import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, statSync } from "node:fs";
import { constants as system } from "node:os";
import { delimiter, resolve } from "node:path";
import { Readable, Writable } from "node:stream";
import type { TerminalSize } from "../../streaming/session.ts";
import { sendSignal } from "../signals.ts";
import type { Reaper } from "./reaper.ts";

export type Launch = {
  readonly command: readonly string[];
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  readonly stdin: boolean;
  readonly tty: boolean;
};

/** A process that leads a session and a process group of its own, both with its id. */
export type Program = {
  readonly pid: number;
  readonly stdin: Writable;
  readonly stdout: Readable;
  /** Absent on a terminal. */
  readonly stderr?: Readable;
  resize(size: TerminalSize): void;
  /** Resolves with the exit code, which is 128 plus the signal's number if one ended it. */
  readonly exited: Promise<number>;
};

const SIGNAL_EXIT_BASE = 128;
const END_OF_INPUT = "\x04";

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false; // The caller reports that nothing was found.
  }
}

function findExecutable(name: string, { cwd, env }: Launch): string {
  const directories = name.includes("/") ? [""] : (env.PATH ?? "").split(delimiter);
  const path = directories.map((directory) => resolve(cwd, directory, name)).find(isExecutable);
  if (path === undefined) throw new Error(`exec: "${name}": executable file not found in $PATH`);
  return path;
}

async function startOnPipes(path: string, { command, cwd, env, stdin }: Launch): Promise<Program> {
  const child = spawn(path, command.slice(1), { cwd, env, argv0: command[0], detached: true });
  const { pid } = child;
  // Without an id the start has failed, and the reason follows as an event.
  if (pid === undefined) throw (await once(child, "error"))[0];
  child.stdin.on("error", () => child.stdin.destroy());
  if (!stdin) child.stdin.end();
  const exited = new Promise<number>((settle) => {
    child.once("exit", (code, signal) => settle(signal ? SIGNAL_EXIT_BASE + system.signals[signal] : (code ?? 0)));
  });
  return { pid, stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, resize: () => {}, exited };
}

async function startOnTerminal(path: string, { command, cwd, env }: Launch): Promise<Program> {
  const pty = await import("@lydell/node-pty");
  const terminal = pty.spawn(path, command.slice(1), { cwd, env, name: env.TERM ?? "xterm", encoding: null });
  let hasExited = false;
  const stdout = new Readable({ read: () => terminal.resume() });
  terminal.onData((data) => stdout.push(data) || terminal.pause());
  const type = (text: string, done: () => void): void => {
    if (!hasExited) terminal.write(text);
    done();
  };
  const stdin = new Writable({
    write: (chunk, _, done) => type(chunk, done),
    final: (done) => type(END_OF_INPUT, done),
  });
  const exited = new Promise<number>((settle) => {
    terminal.onExit(({ exitCode, signal }) => {
      hasExited = true;
      stdout.push(null);
      settle(signal ? SIGNAL_EXIT_BASE + signal : exitCode);
    });
  });
  const resize = ({ columns, rows }: TerminalSize): void => {
    try {
      if (!hasExited) terminal.resize(columns, rows);
    } catch {
      hasExited = true; // The terminal closes a moment before the exit is reported.
    }
  };
  return { pid: terminal.pid, stdin, stdout, resize, exited };
}

/** Whether a process, or with a negative id any process of a group, is there. */
export function isAlive(id: number): boolean {
  try {
    return process.kill(id, 0);
  } catch {
    return false; // Signal 0 only asks, and this is its no.
  }
}

/** Starts a program. Its group dies with Flotilla until `killGroup` is called. */
export async function startProgram(launch: Launch, reaper: Reaper): Promise<Program> {
  const [name] = launch.command;
  if (name === undefined) throw new Error("no command specified, and the image `host` has none of its own");
  const path = findExecutable(name, launch);
  reaper.prepare();
  const program = await (launch.tty ? startOnTerminal : startOnPipes)(path, launch);
  reaper.add(program.pid);
  return program;
}

export function killGroup(group: number, reaper: Reaper): void {
  sendSignal(-group, "SIGKILL");
  reaper.forget(group);
}
