import type { LifecycleHandler } from "../../api/types/core-v1.ts";
import { sleep } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { childLifetime, untilAborted } from "../../environment/lifetime.ts";
import type { PodRun } from "../pods/run.ts";
import type { Slot } from "../pods/state.ts";
import { endpointOf } from "./probe.ts";

/**
 * Runs a postStart or preStop hook, and resolves with what went wrong, if anything did.
 * It gives up when the signal aborts, or when the time of a container that is being stopped is up.
 */
export async function runHook(
  run: PodRun,
  slot: Slot,
  hook: LifecycleHandler,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { clock } = run.context;
  const lifetime = childLifetime(signal);
  const cancel = slot.stopping && clock.after(slot.stopping.deadlineMs - clock.nowMs(), () => lifetime.abort());
  try {
    await Promise.race([act(run, slot, hook, lifetime.signal), untilAborted(lifetime.signal)]);
    return undefined;
  } catch (error) {
    return messageOf(error);
  } finally {
    cancel?.();
    lifetime.abort();
  }
}

async function act(run: PodRun, slot: Slot, hook: LifecycleHandler, signal: AbortSignal): Promise<void> {
  const { clock, runtime } = run.context;
  if (hook.sleep) return sleep(clock, Number(hook.sleep.seconds) * 1000, signal);
  if (!runtime.features.executes) return;
  if (hook.exec) {
    const command = hook.exec.command ?? [];
    const result = await runtime.execSync(slot.current?.id ?? "", command, 0);
    if ("timedOut" in result || result.exitCode === 0) return;
    // The output is left out, since Events are read more widely than a container's secrets.
    throw new Error(`command '${command.join(" ")}' exited with ${result.exitCode}`);
  }
  if (hook.httpGet === undefined) throw new Error("a hook cannot use tcpSocket");
  // Any answer will do: a hook is a notice, not a check.
  await (await import("./http.ts")).httpStatus(endpointOf(run, slot.spec, hook.httpGet), hook.httpGet, signal);
}
