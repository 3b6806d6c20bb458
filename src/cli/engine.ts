/** Settings of the JavaScript engine, for the commands that own their process. The library leaves its host's alone. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { constants, totalmem } from "node:os";
import { join } from "node:path";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { STORE_FILE } from "../store/data-directory.ts";
import { STOP_SIGNALS } from "./foreground.ts";

export type Plans = {
  readonly dataDir: string;
  /** Per cluster. */
  readonly nodes: number;
  readonly members?: readonly string[];
};

const MB = 2 ** 20;
/** A node that is full of pods, and a cluster's own controllers. */
const HEAP_BYTES_PER_NODE = 2 * MB;
const HEAP_BYTES_PER_CLUSTER = 20 * MB;
const HEAP_BYTES_PER_STORED_BYTE = 2;
/** The rest is for the objects' JSON, which is held outside the heap. */
const HEAP_SHARE_OF_MEMORY = 0.75;
/** Four times the default. Less of the work in hand then lives long enough to burden the old generation. */
const SEMI_SPACE_MB = 64;
const HEAP_FLAG = /--max[-_]old[-_]space[-_]size/;
const RELAUNCHED = "FLOTILLA_RELAUNCHED";

/**
 * A server's work is spread over thousands of small functions. On Node 20, inlining them into one another makes them
 * little faster, and compiling that takes a core away from a busy start. So less is inlined, and functions are compiled
 * sooner. Call this once started: a changed flag makes Node compile its own modules afresh.
 */
export function tuneCompiler(): void {
  if (!process.versions.node.startsWith("20.")) return;
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=100");
  setFlagsFromString("--interrupt-budget=15000");
}

function storedBytes(dataDir: string): number {
  try {
    return statSync(join(dataDir, STORE_FILE)).size;
  } catch {
    // There is no store yet, or opening it will report what is wrong.
    return 0;
  }
}

/** The heap limit to ask for, in MB. Undefined if the present one leaves room to double, or is the most there is. */
export function wantedHeapMb(
  { dataDir, nodes, members = [] }: Plans,
  limitBytes: number,
  memoryBytes: number,
): number | undefined {
  const dataDirs = [dataDir, ...members.map((name) => join(dataDir, "members", name))];
  const plannedBytes = dataDirs.length * (HEAP_BYTES_PER_CLUSTER + nodes * HEAP_BYTES_PER_NODE);
  const loadedBytes = dataDirs.reduce((sum, dir) => sum + storedBytes(dir) * HEAP_BYTES_PER_STORED_BYTE, 0);
  const mostBytes = memoryBytes * HEAP_SHARE_OF_MEMORY;
  const isTight = Math.max(plannedBytes, loadedBytes) > limitBytes / 2;
  return isTight && mostBytes > limitBytes ? Math.floor(mostBytes / MB) : undefined;
}

/**
 * Runs `serve`, here if the heap is large enough. A heap's limit is fixed when Node starts, so otherwise the whole
 * command runs again in a child with a larger one, and this process only passes on signals and the exit code.
 */
export async function withEnoughHeap(plans: Plans, serve: () => Promise<void>): Promise<void> {
  if (process.env[RELAUNCHED] !== undefined) dieWithParent();
  const isChosen = HEAP_FLAG.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`);
  const memoryBytes = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const heapMb = isChosen ? undefined : wantedHeapMb(plans, getHeapStatistics().heap_size_limit, memoryBytes);
  return heapMb === undefined ? serve() : relaunch(heapMb);
}

async function relaunch(heapMb: number): Promise<void> {
  const flags = [`--max-old-space-size=${heapMb}`, `--max-semi-space-size=${SEMI_SPACE_MB}`, ...process.execArgv];
  const child = spawn(process.execPath, [...flags, ...process.argv.slice(1)], {
    stdio: ["inherit", "inherit", "inherit", "ipc"],
    env: { ...process.env, [RELAUNCHED]: "1" },
  });
  for (const signal of STOP_SIGNALS) process.on(signal, () => child.kill(signal));
  await once(child, "exit");
  process.exitCode = child.signalCode ? 128 + constants.signals[child.signalCode] : (child.exitCode ?? 1);
}

/** `kill -9` of the process that the user started must end the server, as it does without a relaunch. */
function dieWithParent(): void {
  delete process.env[RELAUNCHED];
  const die = (): void => void process.kill(process.pid, "SIGKILL");
  if (process.connected === false) die();
  process.on("disconnect", die);
  process.channel?.unref();
}
