import { formatDuration } from "../../api/duration.ts";
import { type Secret, Secrets } from "../../api/types/core-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { backoffMs } from "../../reconcile/backoff.ts";
import { defaultPullPolicy, isImageName, loginsFor } from "../config/image-names.ts";
import { type Image, WaitingError } from "../runtimes/runtime.ts";
import { FIRST_BACK_OFF_MS, LONGEST_BACK_OFF_MS } from "./restarts.ts";
import { note, type PodRun } from "./run.ts";
import { failingAs } from "./sandbox-steps.ts";
import type { Slot } from "./state.ts";

/** Failures that an Event of their own has explained already. */
export const PULL_REASONS = ["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"];

/** Finds or pulls the container's image, as its pull policy says. */
export async function ensureImage(run: PodRun, slot: Slot, signal: AbortSignal): Promise<Image> {
  const { clock, runtime } = run.context;
  const { image: name = "", imagePullPolicy = defaultPullPolicy(name) } = slot.spec;
  if (!isImageName(name)) {
    const message = `Failed to apply default image tag "${name}": invalid reference format`;
    note(run, "Warning", "InspectFailed", message, slot);
    throw new WaitingError("InvalidImageName", message);
  }
  if (imagePullPolicy !== "Always") {
    const present = await failingAs("ImageInspectError", "", () => runtime.findImage(name, run.state.pod));
    if (present) {
      note(run, "Normal", "Pulled", `Container image "${name}" already present on machine`, slot);
      return present;
    }
  }
  if (imagePullPolicy === "Never") {
    const message = `Container image "${name}" is not present with pull policy of Never`;
    note(run, "Warning", "ErrImageNeverPull", message, slot);
    throw new WaitingError("ErrImageNeverPull", message);
  }
  if (slot.pullBackOff && clock.nowMs() < slot.pullBackOff.untilMs) {
    const message = `Back-off pulling image "${name}"`;
    note(run, "Normal", "BackOff", message, slot);
    const cause = slot.setback?.reason === "ErrImagePull" ? `: ErrImagePull: ${slot.setback.message}` : "";
    throw new WaitingError("ImagePullBackOff", message + cause);
  }
  return pull(run, slot, name, signal);
}

async function pull(run: PodRun, slot: Slot, name: string, signal: AbortSignal): Promise<Image> {
  const { clock, runtime } = run.context;
  const logins = loginsFor(name, await pullSecretsOf(run));
  const startMs = clock.nowMs();
  note(run, "Normal", "Pulling", `Pulling image "${name}"`, slot);
  const problems = new Set<string>();
  for (const login of logins.length > 0 ? logins : [undefined]) {
    try {
      const image = await runtime.pullImage(name, run.state.pod, login, signal);
      const took = formatDuration(clock.nowMs() - startMs);
      const message = `Successfully pulled image "${name}" in ${took}. Image size: ${image.sizeBytes} bytes.`;
      note(run, "Normal", "Pulled", message, slot);
      slot.pullBackOff = undefined;
      return image;
    } catch (error) {
      if (signal.aborted || error instanceof WaitingError) throw error;
      problems.add(messageOf(error));
    }
  }
  const failures = (slot.pullBackOff?.failures ?? 0) + 1;
  const untilMs = clock.nowMs() + backoffMs(failures, FIRST_BACK_OFF_MS, LONGEST_BACK_OFF_MS);
  // The image may have been corrected during the pull, and the new one has not failed.
  if (slot.spec.image === name) slot.pullBackOff = { failures, untilMs };
  const message = [...problems].join("; ");
  note(run, "Warning", "Failed", `Failed to pull image "${name}": ${message}`, slot);
  throw new WaitingError("ErrImagePull", message);
}

async function pullSecretsOf(run: PodRun): Promise<Secret[]> {
  const names = (run.state.pod.spec.imagePullSecrets ?? []).flatMap(({ name }) => name || []);
  const secrets = await Promise.all(names.map((name) => run.references.get(Secrets, name)));
  const missing = names.filter((_, index) => secrets[index] === undefined);
  if (missing.length > 0) {
    const message = `Unable to retrieve some image pull secrets (${missing.join(", ")}); the pull may not succeed.`;
    note(run, "Warning", "FailedToRetrieveImagePullSecret", message);
  }
  return secrets.flatMap((secret) => secret ?? []);
}
