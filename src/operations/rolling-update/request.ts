import { qualifiedNameProblems } from "../../api/names.ts";
import { isKubeObject } from "../../api/object.ts";
import { ReplicationControllers } from "../../api/types/core-v1.ts";
import { isList, valueAt } from "../../api/values.ts";
import { UserError } from "../../environment/errors.ts";
import { parseIntOrPercent } from "../../rules/rollout.ts";
import type { OperationOptions, WaitingOptions } from "../options.ts";
import type { Controller } from "./marks.ts";

export const CLEANUPS = ["delete", "rename", "preserve"] as const;
export type Cleanup = (typeof CLEANUPS)[number];

/** Give exactly one of `image`, `manifest` and `rollback`. The timeout applies to each step. */
export type RollingUpdateOptions = OperationOptions &
  WaitingOptions & {
    /** The ReplicationController to replace. */
    readonly name: string;
    readonly newName?: string;
    readonly image?: string;
    /** Whose image to change, if there are several containers. */
    readonly container?: string;
    /** The new ReplicationController. Without `replicas` it gets the old one's. */
    readonly manifest?: object;
    readonly rollback?: boolean;
    /** A count, or a percentage such as `25%`. The default is 1. */
    readonly maxSurge?: number | string;
    /** A count or a percentage. The default is 0. */
    readonly maxUnavailable?: number | string;
    /** The label that tells the two controllers' pods apart. The default is `deployment`. */
    readonly deploymentLabelKey?: string;
    /** The default is `delete` with two names and `rename` with one. */
    readonly cleanup?: Cleanup;
    readonly dryRun?: boolean;
  };

/** The options, checked and with their defaults. */
export type Request = Omit<RollingUpdateOptions, "manifest"> &
  Required<
    Pick<RollingUpdateOptions, "namespace" | "maxSurge" | "maxUnavailable" | "deploymentLabelKey" | "settleMs">
  > & {
    readonly manifest?: Controller;
  };

export function resolveRequest(options: RollingUpdateOptions): Request {
  const { image, container, rollback, cleanup, namespace = "default", settleMs = 0 } = options;
  const { maxSurge = 1, maxUnavailable = 0, deploymentLabelKey = "deployment" } = options;
  if ([image, options.manifest, rollback].filter(Boolean).length !== 1) {
    throw new UserError("Give exactly one of --image, --filename and --rollback.");
  }
  if (container !== undefined && !image) throw new UserError("--container says whose image to change: add --image.");
  if (cleanup !== undefined && !CLEANUPS.includes(cleanup)) {
    throw new UserError(`--cleanup must be one of ${CLEANUPS.join(", ")}.`);
  }
  const keyProblems = qualifiedNameProblems(deploymentLabelKey);
  if (keyProblems.length > 0) throw new UserError(`--deployment-label-key is not a label key: ${keyProblems[0]}.`);

  const limits = { maxSurge: limit("max-surge", maxSurge), maxUnavailable: limit("max-unavailable", maxUnavailable) };
  if (Object.values(limits).every((value) => Number.parseInt(String(value), 10) === 0)) {
    throw new UserError("--max-surge and --max-unavailable cannot both be 0: no pod could ever be replaced.");
  }
  const name = withoutKind(options.name);
  const typedName = options.newName && withoutKind(options.newName);
  const manifest = options.manifest && checkManifest(options.manifest, namespace, typedName);
  const given = typedName ?? manifest?.metadata.name;
  const newName = given === name ? undefined : given;
  return { ...options, ...limits, name, namespace, settleMs, deploymentLabelKey, manifest, newName };
}

/** The other commands take `KIND/NAME`, so this one does too. */
function withoutKind(typed: string): string {
  const name = typed.replace(/^(rc|replicationcontrollers?)\//i, "");
  if (!name.includes("/")) return name;
  throw new UserError(
    `Cannot update ${typed}: rolling-update is for ReplicationControllers. Try \`kubectl set image\`.`,
  );
}

function limit(flag: string, value: number | string): number | string {
  const parsed = parseIntOrPercent(String(value));
  if (parsed !== undefined) return parsed;
  throw new UserError(`--${flag} must be a count or a percentage, such as 2 or 25%, not "${value}".`);
}

/** Only what is read here. The server checks the rest. */
function checkManifest(manifest: unknown, namespace: string, newName: string | undefined): Controller {
  const hasContainers = isList(valueAt(manifest, ["spec", "template", "spec", "containers"]));
  if (!isKubeObject(manifest) || !ReplicationControllers.is(manifest) || !hasContainers) {
    throw new UserError("The manifest must be a v1 ReplicationController with a pod template.");
  }
  const { metadata, spec } = manifest;
  if (metadata.namespace && metadata.namespace !== namespace) {
    throw new UserError(`The manifest is for the namespace ${metadata.namespace}, not ${namespace}. Pass -n.`);
  }
  if (newName !== undefined && newName !== metadata.name) {
    throw new UserError(`The manifest names the new controller ${metadata.name}, not ${newName}. Give one name.`);
  }
  if (!Number.isInteger(spec.replicas ?? 0) || (spec.replicas ?? 0) < 0) {
    throw new UserError("The manifest's spec.replicas must be a whole number, 0 or more.");
  }
  return manifest;
}
