import { disallowed, invalid, required } from "../../../../api/field-errors.ts";
import { portNameProblems } from "../../../../api/names.ts";
import type { Container, HTTPGetAction, LifecycleHandler, Probe } from "../../../../api/types/core-v1.ts";
import type { Int64 } from "../../../../api/values.ts";
import {
  type FieldErrors,
  invalidIf,
  nonNegative,
  oneOf,
  optional,
  portNumber,
  positive,
  present,
  VALID,
  wellFormed,
} from "../../validation/fields.ts";

type Handler = LifecycleHandler & Pick<Probe, "grpc">;

const ACTIONS = ["exec", "httpGet", "tcpSocket", "grpc", "sleep"] as const;
const HEADER_NAME = /^[-A-Za-z0-9]+$/;

/** For the containers that may have hooks and probes: ordinary ones and sidecars. */
export function validateHooksAndProbes(
  path: string,
  container: Container,
  gracePeriod: Int64 | undefined,
): FieldErrors {
  const { lifecycle, livenessProbe, readinessProbe, startupProbe } = container;
  const validateHook = (hookPath: string, hook: LifecycleHandler): FieldErrors =>
    validateHandler(hookPath, hook, gracePeriod);
  return [
    ...optional(`${path}.lifecycle.postStart`, lifecycle?.postStart, validateHook),
    ...optional(`${path}.lifecycle.preStop`, lifecycle?.preStop, validateHook),
    ...optional(`${path}.livenessProbe`, livenessProbe, validateKillingProbe),
    ...optional(`${path}.readinessProbe`, readinessProbe, validateReadinessProbe),
    ...optional(`${path}.startupProbe`, startupProbe, validateKillingProbe),
  ];
}

function validateKillingProbe(path: string, probe: Probe): FieldErrors {
  const { successThreshold } = probe;
  return [
    ...validateProbe(path, probe),
    ...invalidIf(successThreshold !== 1, `${path}.successThreshold`, successThreshold, "must be 1"),
  ];
}

function validateReadinessProbe(path: string, probe: Probe): FieldErrors {
  const seconds = probe.terminationGracePeriodSeconds;
  return [
    ...validateProbe(path, probe),
    ...invalidIf(
      seconds !== undefined,
      `${path}.terminationGracePeriodSeconds`,
      seconds,
      "must not be set for readinessProbes",
    ),
  ];
}

function validateProbe(path: string, probe: Probe): FieldErrors {
  return [
    ...validateHandler(path, probe, undefined),
    ...nonNegative(`${path}.initialDelaySeconds`, probe.initialDelaySeconds),
    ...nonNegative(`${path}.timeoutSeconds`, probe.timeoutSeconds),
    ...nonNegative(`${path}.periodSeconds`, probe.periodSeconds),
    ...nonNegative(`${path}.successThreshold`, probe.successThreshold),
    ...nonNegative(`${path}.failureThreshold`, probe.failureThreshold),
    ...positive(`${path}.terminationGracePeriodSeconds`, probe.terminationGracePeriodSeconds),
  ];
}

function validateHandler(path: string, handler: Handler, gracePeriod: Int64 | undefined): FieldErrors {
  const extraActions = ACTIONS.filter((action) => handler[action] !== undefined).slice(1);
  return [
    ...validateFirstAction(path, handler, gracePeriod),
    ...extraActions.map((action) => disallowed(`${path}.${action}`, "may not specify more than 1 handler type")),
  ];
}

function validateFirstAction(path: string, handler: Handler, gracePeriod: Int64 | undefined): FieldErrors {
  const { exec, httpGet, tcpSocket, grpc, sleep } = handler;
  if (exec) return present(`${path}.exec.command`, exec.command);
  if (httpGet) return validateHttpGet(`${path}.httpGet`, httpGet);
  if (tcpSocket) return validatePort(`${path}.tcpSocket.port`, tcpSocket.port);
  if (grpc) return validatePort(`${path}.grpc.port`, grpc.port);
  if (!sleep) return [required(path, "must specify a handler type")];
  if (gracePeriod === undefined || (sleep.seconds >= 0 && sleep.seconds <= gracePeriod)) return VALID;
  const detail = `must be non-negative and less than terminationGracePeriodSeconds (${gracePeriod})`;
  return [invalid(`${path}.sleep`, sleep.seconds, detail)];
}

function validateHttpGet(path: string, { port, scheme, httpHeaders = [] }: HTTPGetAction): FieldErrors {
  const detail = "a valid HTTP header must consist of alphanumeric characters or '-'";
  return [
    ...validatePort(`${path}.port`, port),
    ...oneOf(`${path}.scheme`, scheme, ["HTTP", "HTTPS"]),
    ...httpHeaders.flatMap(({ name }) => invalidIf(!HEADER_NAME.test(name), `${path}.httpHeaders`, name, detail)),
  ];
}

function validatePort(path: string, port: number | string): FieldErrors {
  return typeof port === "number" ? portNumber(path, port) : wellFormed(path, port, portNameProblems);
}
