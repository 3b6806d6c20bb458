import { ApiError } from "../../../api/errors.ts";
import { parseFieldSelector } from "../../../api/field-selector.ts";
import type { Access, Decision } from "../../identity.ts";
import { allows } from "../rbac/rules.ts";
import { standardRules } from "../rbac/standard.ts";
import type { NodeRelations, RelatedResource } from "./relations.ts";

type Question = Exclude<Access, { readonly path: string }> & {
  readonly node: string;
  readonly relations: NodeRelations;
};

const ALLOWED: Decision = { allowed: true };
const NOT_ALLOWED: Decision = { allowed: false };
const READS = ["get", "list", "watch"];
const EDITS = ["update", "patch"];
const LEASE_NAMESPACE = "kube-node-lease";

/** The resources on which a node gets less than the `system:node` role would give, by `group/plural`. */
const NARROWED: ReadonlyMap<string, (question: Question) => Decision> = new Map([
  ["/pods", aboutPods],
  ["/nodes", aboutNodes],
  ["/secrets", (question) => readRelated(question, "secrets")],
  ["/configmaps", (question) => readRelated(question, "configmaps")],
  ["/serviceaccounts", aboutAccounts],
  ["/persistentvolumeclaims", aboutClaims],
  ["/persistentvolumes", (question) => getRelated(question, "persistentvolumes")],
  ["storage.k8s.io/volumeattachments", (question) => getRelated(question, "volumeattachments")],
  ["storage.k8s.io/csinodes", (question) => aboutOwn(question, "CSINode")],
  ["resource.k8s.io/resourceclaims", (question) => getRelated(question, "resourceclaims")],
  ["resource.k8s.io/resourceslices", aboutSlices],
  ["coordination.k8s.io/leases", aboutLeases],
]);

/**
 * Lets a node read its own pods and what they use, and no more. It cannot see what is written, so the
 * NodeRestriction admission plugin confines the writes that it lets through.
 */
export function decideForNode(node: string, access: Access, relations: NodeRelations): Decision {
  if ("path" in access || node === "") return NOT_ALLOWED;
  const narrowed = NARROWED.get(`${access.group}/${access.resource}`);
  if (narrowed) return narrowed({ ...access, node, relations });
  return { allowed: standardRules("system:node").some((rule) => allows(rule, access)) };
}

function refuse(reason: string): Decision {
  return { allowed: false, reason };
}

function ifRelated({ node, relations, namespace, name }: Question, resource: RelatedResource): Decision {
  if (!name) return refuse("No Object name found");
  if (relations.has(node, resource, { namespace, name })) return ALLOWED;
  return refuse(`no relationship found between node '${node}' and this object`);
}

function getRelated(question: Question, resource: RelatedResource): Decision {
  if (question.verb !== "get") return refuse("can only get individual resources of this type");
  return question.subresource ? refuse("cannot get subresource") : ifRelated(question, resource);
}

/** A list or a watch has a name when its field selector picks one object. */
function readRelated(question: Question, resource: RelatedResource): Decision {
  if (!READS.includes(question.verb)) return refuse("can only read resources of this type");
  if (question.subresource) return refuse("cannot read subresource");
  return question.namespace ? ifRelated(question, resource) : refuse("can only read namespaced object of this type");
}

function aboutPods(question: Question): Decision {
  const { verb, subresource, name } = question;
  if (subresource === "status") return { allowed: EDITS.includes(verb) };
  if (subresource) return { allowed: subresource === "eviction" && verb === "create" };
  if (!READS.includes(verb)) return { allowed: verb === "create" || verb === "delete" };
  if (verb !== "get" && selectsOwn(question)) return ALLOWED;
  return name ? ifRelated(question, "pods") : refuse("can only list/watch pods with spec.nodeName field selector");
}

function aboutNodes({ verb, subresource, name, node }: Question): Decision {
  if (subresource) return { allowed: subresource === "status" && EDITS.includes(verb) };
  if (!READS.includes(verb)) return { allowed: verb === "create" || EDITS.includes(verb) };
  if (name === node) return ALLOWED;
  return refuse(`node '${node}' cannot read ${name ? `'${name}'` : "all nodes"}, only its own Node object`);
}

function aboutAccounts(question: Question): Decision {
  const { verb, subresource } = question;
  const isPermitted = subresource ? subresource === "token" && verb === "create" : verb === "get";
  return isPermitted ? ifRelated(question, "serviceaccounts") : refuse("can only create tokens for service accounts");
}

function aboutClaims(question: Question): Decision {
  if (question.subresource !== "status") return getRelated(question, "persistentvolumeclaims");
  if (EDITS.includes(question.verb)) return ifRelated(question, "persistentvolumeclaims");
  return refuse("can only get/update/patch this type");
}

function aboutLeases(question: Question): Decision {
  if (question.namespace === LEASE_NAMESPACE) return aboutOwn(question, "node lease");
  return refuse(`can only access leases in the "${LEASE_NAMESPACE}" system namespace`);
}

/** For an object that is named after its node. A create has no name yet. */
function aboutOwn({ verb, subresource, name, node }: Question, what: string): Decision {
  if (subresource || !["get", "create", "delete", ...EDITS].includes(verb)) {
    return refuse(`can only get, create, update, patch, or delete a ${what}`);
  }
  if (verb === "create" || name === node) return ALLOWED;
  return refuse(`can only access ${what} with the same name as the requesting node`);
}

function aboutSlices(question: Question): Decision {
  const { verb, subresource } = question;
  if (subresource) return NOT_ALLOWED;
  if (verb === "create") return ALLOWED;
  if (["get", "delete", ...EDITS].includes(verb)) return ifRelated(question, "resourceslices");
  if (["list", "watch", "deletecollection"].includes(verb) && selectsOwn(question)) return ALLOWED;
  return refuse("can only list/watch/deletecollection resourceslices with nodeName field selector");
}

function selectsOwn({ fieldSelector = "", node }: Question): boolean {
  try {
    const requirements = parseFieldSelector(fieldSelector);
    return requirements.some(({ field, equals, value }) => field === "spec.nodeName" && equals && value === node);
  } catch (error) {
    // A selector that cannot be read narrows nothing.
    if (error instanceof ApiError) return false;
    throw error;
  }
}
