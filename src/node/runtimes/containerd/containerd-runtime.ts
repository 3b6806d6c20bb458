import { existsSync, mkdirSync, rmSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { parseJson } from "../../../api/json.ts";
import { valueAt } from "../../../api/values.ts";
import { messageOf, UserError } from "../../../environment/errors.ts";
import { unmountWithin } from "../../volumes/host-mounts.ts";
import { removeCgroup } from "../cri/cgroups.ts";
import type { CriConnection } from "../cri/connection.ts";
import type { CriServer } from "../cri/cri-runtime.ts";
import { Cri } from "../cri/protocol.ts";
import type { ExecutingRuntime } from "../executing.ts";
import type { RuntimeContext } from "../runtime.ts";
import { ContainerdDaemon, stopContainerd } from "./daemon.ts";
import { type ContainerdLayout, containerdLayout } from "./layout.ts";
import { ALTERNATIVES, findTools, requireRoot } from "./prerequisites.ts";

const START_TIMEOUT_MS = 60_000;
const ANSWER_TIMEOUT_MS = 10_000;
const LOOK_INTERVAL_MS = 10;

async function connect(endpoint: string): Promise<CriConnection> {
  const { CriConnection } = await import("../cri/connection.ts");
  return new CriConnection(endpoint);
}

async function identify(cri: CriConnection): Promise<Pick<CriServer, "name" | "version" | "sandboxImage">> {
  const options = { timeoutMs: ANSWER_TIMEOUT_MS };
  const { name, version } = await cri.call(Cri.version, {}, options);
  const { info } = await cri.call(Cri.status, { verbose: true }, options);
  // Runtimes that do not name their sandbox image here mark it as pinned instead.
  const sandboxImage = valueAt(parseJson(info.config ?? "{}"), ["sandboxImage"]);
  return { name, version, sandboxImage: typeof sandboxImage === "string" && sandboxImage ? sandboxImage : undefined };
}

async function identifyExternal(cri: CriConnection, endpoint: string): ReturnType<typeof identify> {
  try {
    return await identify(cri);
  } catch (cause) {
    cri.close();
    const remedy = "Start it, or leave out --cri-endpoint to have Flotilla run a containerd of its own.";
    throw new UserError(`No container runtime answers at ${endpoint} (${messageOf(cause)}). ${remedy}`, { cause });
  }
}

/** Throws a UserError if containers cannot run here. It changes nothing. */
export async function checkContainerd({ criEndpoint }: { readonly criEndpoint?: string }): Promise<void> {
  requireRoot();
  if (criEndpoint === undefined) {
    findTools();
    return;
  }
  const cri = await connect(criEndpoint);
  await identifyExternal(cri, criEndpoint);
  cri.close();
}

async function untilReady(
  cri: CriConnection,
  daemon: ContainerdDaemon,
  layout: ContainerdLayout,
): ReturnType<typeof identify> {
  const deadlineMs = Date.now() + START_TIMEOUT_MS;
  let problem = "it did not open its socket";
  while (!daemon.hasFailed && Date.now() < deadlineMs) {
    try {
      if (existsSync(layout.socket)) return await identify(cri);
    } catch (error) {
      problem = messageOf(error);
    }
    await pause(LOOK_INTERVAL_MS);
  }
  const cause = daemon.lastWords() || problem;
  throw new UserError(`containerd did not start: ${cause}. See ${layout.logFile}, or ${ALTERNATIVES}.`);
}

async function startPrivate(context: RuntimeContext): Promise<{ cri: CriConnection; server: CriServer }> {
  const layout = containerdLayout(context.rootDir);
  const daemon = new ContainerdDaemon(layout, findTools(), context.log);
  await daemon.start(context.sandboxImage);
  const cri = await connect(layout.socket);

  async function release({ hasLivePods }: { readonly hasLivePods: boolean }): Promise<void> {
    daemon.abandon();
    // Pods that are left for adoption need containerd to go on draining their output into logs.
    if (hasLivePods) return;
    await stopContainerd(layout);
    removeCgroup(layout.cgroupRoot);
    await unmountWithin(layout.runDir);
    rmSync(layout.runDir, { recursive: true, force: true });
  }

  try {
    const identity = await untilReady(cri, daemon, layout);
    return { cri, server: { ...identity, cgroupRoot: layout.cgroupRoot, release } };
  } catch (error) {
    cri.close();
    // Pods from an earlier run may be alive, so their state is left as it is.
    daemon.abandon();
    await stopContainerd(layout);
    throw error;
  }
}

async function connectExternal(endpoint: string): Promise<{ cri: CriConnection; server: CriServer }> {
  const cri = await connect(endpoint);
  return { cri, server: { ...(await identifyExternal(cri, endpoint)), cgroupRoot: undefined } };
}

/** Starts a private containerd, or connects to the runtime at `criEndpoint`. */
export async function startContainerdRuntime(context: RuntimeContext): Promise<ExecutingRuntime> {
  requireRoot();
  mkdirSync(context.rootDir, { recursive: true });
  const { criEndpoint } = context;
  const { cri, server } = await (criEndpoint === undefined ? startPrivate(context) : connectExternal(criEndpoint));
  const { CriRuntime } = await import("../cri/cri-runtime.ts");
  return new CriRuntime(cri, server, context);
}
