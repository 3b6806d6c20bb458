import { ApiError, forbidden, notFound } from "../../api/errors.ts";
import { Namespaces } from "../../api/types/core-v1.ts";
import type { Admission, AdmissionPlugin } from "../admission.ts";

const PERMANENT_NAMESPACES = ["default", "kube-system", "kube-public"];

function terminating({ resource, name }: Admission, namespace: string): ApiError {
  const why = `unable to create new content in namespace ${namespace} because it is being terminated`;
  const { code, reason, message, details } = forbidden(resource.type, name, why);
  const cause = {
    reason: "NamespaceTerminating",
    message: `namespace ${namespace} is being terminated`,
    field: "metadata.namespace",
  };
  return new ApiError(code, reason, message, { ...details, causes: [cause] });
}

function check(admission: Admission): undefined {
  const { operation, resource, namespace, name, server } = admission;
  if (resource.type === Namespaces && operation === "DELETE" && PERMANENT_NAMESPACES.includes(name)) {
    throw forbidden(Namespaces, name, "this namespace may not be deleted");
  }
  // A review is only a question, and its answer must not reveal which namespaces exist.
  const isReview = resource.type.group === "authorization.k8s.io";
  if (!resource.type.namespaced || !namespace || operation === "DELETE" || isReview) return;
  const home = server.reader.get(Namespaces, { name: namespace });
  if (home === undefined) throw notFound(Namespaces, namespace);
  if (operation === "CREATE" && home.status?.phase === "Terminating") throw terminating(admission, namespace);
}

/** Keeps objects out of namespaces that do not exist or are being emptied. It runs first, in the mutating phase. */
export const namespaceLifecycle: AdmissionPlugin = { name: "NamespaceLifecycle", mutate: check };
