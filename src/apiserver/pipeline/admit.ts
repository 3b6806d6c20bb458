import { internalError } from "../../api/errors.ts";
import { isKubeObject, type KubeObject } from "../../api/object.ts";
import type { JsonRecord } from "../../api/values.ts";
import type { Admission, Operation } from "../admission.ts";
import type { Call } from "./call.ts";
import { type BodyKind, decode } from "./decode.ts";

const OPTION_KINDS: Readonly<Record<Operation, string | undefined>> = {
  CREATE: "CreateOptions",
  UPDATE: "UpdateOptions",
  DELETE: "DeleteOptions",
  CONNECT: undefined,
};

export type AdmissionSubject = {
  readonly operation: Operation;
  readonly body: BodyKind;
  readonly name: string;
  readonly object: JsonRecord | undefined;
  readonly previous: KubeObject | undefined;
  readonly deleteOptions?: JsonRecord;
};

export function admissionOf(call: Call, subject: AdmissionSubject): Admission {
  const { server, user, request, manager, warn, resource } = call;
  const { operation, body, name, object, previous } = subject;
  return {
    server,
    user,
    request,
    manager,
    warn,
    annotate: call.annotate,
    operation,
    resource,
    subresource: request.subresource,
    kind: body.type,
    namespace: request.namespace,
    name,
    object,
    previous,
    options: () => optionsOf(call, subject),
    decode: (value) => decode(body, value, previous).object,
  };
}

/** Runs the mutating plugins on a request that carries an object. */
export async function mutated(call: Call, admission: Admission): Promise<KubeObject> {
  const object = await call.admission.mutate(admission);
  if (!isKubeObject(object)) throw internalError("admission left the request without an object");
  return object;
}

function optionsOf({ request }: Call, { operation, deleteOptions }: AdmissionSubject): JsonRecord | undefined {
  const kind = OPTION_KINDS[operation];
  if (kind === undefined) return undefined;
  const { dryRun, fieldManager, fieldValidation } = request.options;
  const given = deleteOptions ?? { fieldManager, fieldValidation };
  return { ...given, kind, apiVersion: "meta.k8s.io/v1", dryRun: dryRun ? ["All"] : undefined };
}
