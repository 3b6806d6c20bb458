import { connect } from "node:net";
import type { Container, HTTPGetAction, Probe } from "../../api/types/core-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import { expand } from "../config/expand.ts";
import type { PodRun } from "../pods/run.ts";
import type { Slot } from "../pods/state.ts";

/** A probe that `errored` could not be made at all, which says nothing about the container. */
export type ProbeResult =
  { readonly passed: true } | { readonly passed: false; readonly kind: "failed" | "errored"; readonly message: string };

export type Endpoint = { readonly host: string; readonly port: number };

const LONGEST_MESSAGE = 10_240;

/** Never rejects. */
export async function probeOnce(run: PodRun, slot: Slot, probe: Probe, signal: AbortSignal): Promise<ProbeResult> {
  try {
    const problem = await problemOf(run, slot, probe, signal);
    if (problem === undefined) return { passed: true };
    return { passed: false, kind: "failed", message: problem.slice(0, LONGEST_MESSAGE) };
  } catch (error) {
    return { passed: false, kind: "errored", message: messageOf(error) };
  }
}

async function problemOf(run: PodRun, slot: Slot, probe: Probe, signal: AbortSignal): Promise<string | undefined> {
  const { exec, httpGet, tcpSocket, grpc } = probe;
  const timeoutSeconds = probe.timeoutSeconds || 1;
  if (exec) {
    const literals = new Map(slot.spec.env?.map(({ name, value = "" }) => [name, value]));
    const command = (exec.command ?? []).map((word) => expand(word, literals));
    const result = await run.context.runtime.execSync(slot.current?.id ?? "", command, timeoutSeconds);
    if ("timedOut" in result) return `command timed out: "${command.join(" ")}" timed out after ${timeoutSeconds}s`;
    return result.exitCode === 0 ? undefined : result.output;
  }
  const target = httpGet ?? tcpSocket ?? grpc;
  if (target === undefined) throw new Error("the probe has no handler");
  const endpoint = endpointOf(run, slot.spec, target);
  return withinTime(timeoutSeconds, signal, async (limit) => {
    if (grpc) return (await import("./grpc.ts")).checkGrpcHealth(endpoint, grpc.service ?? "", limit);
    return httpGet ? checkHttp(endpoint, httpGet, limit) : checkTcp(endpoint, limit);
  });
}

export function endpointOf(
  { context, state }: PodRun,
  container: Container,
  { host, port }: { readonly host?: string; readonly port: number | string },
): Endpoint {
  const named = container.ports?.find(({ name }) => name === port)?.containerPort;
  const number = named ?? Number(port);
  if (!Number.isInteger(number)) throw new Error(`the container has no port named "${port}"`);
  const address = host || (state.pod.spec.hostNetwork ? context.nodeAddress : state.addresses[0]);
  if (address === undefined) throw new Error("the pod has no address");
  return { host: address, port: number };
}

/** A check that throws or runs out of real time has found a problem. */
async function withinTime(
  seconds: number,
  signal: AbortSignal,
  check: (limit: AbortSignal) => Promise<string | undefined>,
): Promise<string | undefined> {
  const lifetime = childLifetime(signal);
  const timer = setTimeout(() => lifetime.abort(), seconds * 1000);
  try {
    return await check(lifetime.signal);
  } catch (error) {
    return lifetime.signal.aborted ? `no answer within the timeout of ${seconds}s` : messageOf(error);
  } finally {
    clearTimeout(timer);
    lifetime.abort();
  }
}

async function checkHttp(endpoint: Endpoint, action: HTTPGetAction, signal: AbortSignal): Promise<string | undefined> {
  const status = await (await import("./http.ts")).httpStatus(endpoint, action, signal);
  return status >= 200 && status < 400 ? undefined : `HTTP probe failed with statuscode: ${status}`;
}

function checkTcp({ host, port }: Endpoint, signal: AbortSignal): Promise<undefined> {
  return new Promise((resolve, reject) => {
    const socket = connect({ host, port, signal }, () => {
      socket.destroy();
      resolve(undefined);
    });
    socket.on("error", (error) => reject(new Error(`dial tcp ${host}:${port}: ${error.message}`)));
  });
}
