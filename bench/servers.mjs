// Starts the servers that are measured, and reads what the kernel says of them.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { connect, readKubeconfig } from "./api.mjs";
import { until } from "./timing.mjs";

export const FLOTILLA = fileURLToPath(new URL("../bin/flotilla.js", import.meta.url));
export const supportScript = (name) => fileURLToPath(new URL(`../test/system/support/${name}`, import.meta.url));

/** A control plane takes this port and the two after it. */
const FIRST_PORT = 27443;
const TICKS_PER_SECOND = 100;

/** What is running, so that an interrupted run leaves nothing behind. */
const running = new Set();

export function stopAll() {
  return Promise.all([...running].map((stop) => stop()));
}

/** Gives a function that calls `end` once and then removes the directory. */
export function stopper(dir, end) {
  const stop = async () => {
    if (!running.delete(stop)) return;
    await end();
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  };
  running.add(stop);
  return stop;
}

export const scratchDirectory = () => mkdtempSync(join(tmpdir(), "flotilla-bench-"));

const readProc = (pid, file) => readFileSync(`/proc/${pid}/${file}`, "utf8");

function withChildren(pid) {
  const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
    readProc(pid, `task/${task}/children`).split(" "),
  );
  return [pid, ...children.filter(Boolean).flatMap(withChildren)];
}

function cpuSecondsOf(pid) {
  const [userTicks, systemTicks] = readProc(pid, "stat").split(") ")[1].split(" ").slice(11, 13);
  return (Number(userTicks) + Number(systemTicks)) / TICKS_PER_SECOND;
}

function opened({ dir, pids, startMs, stop }) {
  const total = (read) => pids.flatMap(withChildren).reduce((sum, pid) => sum + read(pid), 0);
  const megabytes = (field) => total((pid) => readProc(pid, "status").match(`${field}:\\s+(\\d+)`)[1] / 1024);
  const kubeconfig = join(dir, "kubeconfig");
  const config = readKubeconfig(kubeconfig);
  const api = connect(config);
  return {
    dir,
    kubeconfig,
    config,
    api,
    startMs,
    memoryMb: () => megabytes("VmRSS"),
    peakMb: () => megabytes("VmHWM"),
    cpuSeconds: () => total(cpuSecondsOf),
    stop() {
      api.close();
      return stop();
    },
  };
}

/** etcd, the API server, the controller manager and the scheduler. Those that run together need different indexes. */
export async function startKubernetes(index = 0) {
  const dir = scratchDirectory();
  const controlPlane = (...args) => execFileSync(supportScript("control-plane"), args);
  const stop = stopper(dir, () => controlPlane("down", dir));
  const began = performance.now();
  controlPlane("up", dir, String(FIRST_PORT + 3 * index));
  const startMs = performance.now() - began;
  const pidFiles = readdirSync(dir).filter((name) => name.endsWith(".pid"));
  return opened({ dir, startMs, stop, pids: pidFiles.map((name) => Number(readFileSync(join(dir, name)))) });
}

/** `up` or `hub`, on the default store. */
export async function startFlotilla(command, ...flags) {
  const dir = scratchDirectory();
  const began = performance.now();
  const args = [FLOTILLA, command, "--data-dir", dir, "--port", "0", ...flags];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "ignore", "inherit"] });
  const exited = once(child, "exit");
  const stop = stopper(dir, () => {
    child.kill();
    return exited;
  });
  await until("the kubeconfig", () => child.exitCode !== null || existsSync(join(dir, "kubeconfig")));
  if (child.exitCode !== null) throw new Error(`flotilla ${command} exited with ${child.exitCode}`);
  return opened({ dir, stop, pids: [child.pid], startMs: performance.now() - began });
}

/** Gives what `measure` returns, and stops the server either way. */
export async function withServer(starting, measure) {
  const server = await starting;
  try {
    return await measure(server);
  } finally {
    await server.stop();
  }
}
