/** From a template, the policies and the workloads that need it, to its claim marks and its binding. */
import { bindingRefOf, bindingTypeIn, FAILBACK, FAILBACK_AFTER, REPLICA_BOUNDS } from "../../api/fleet/names.ts";
import type { OverridePolicy, PropagationPolicy } from "../../api/fleet/policy.ts";
import type { Binding, BindingSpec, TemplateRef } from "../../api/fleet/work.ts";
import {
  controllerOf,
  controllerReference,
  isBeingDeleted,
  type KubeObject,
  keyOf,
  withMetadata,
} from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { deepEqual } from "../../api/values.ts";
import { type Action, consult, create, event, remove, update, warning } from "../../reconcile/actions.ts";
import { annotationOf, derivedId, groupKindOf, labelOf, orAbsent, withMarks } from "../fields.ts";
import { AWAITING_EDIT, bindingIdLabel, claimantKeyOf, claimMarks, TEMPLATE_DIGEST } from "../marks.ts";
import { choosePolicy } from "./choose-policy.ts";
import { contentDigest } from "./content.ts";
import { dependencyMarks, requiredBy } from "./dependencies.ts";
import { referenceTo } from "./reference.ts";
import { replicasOf, requirementsOf } from "./workloads.ts";

export type ObservedTemplate = {
  readonly type: ResourceType<KubeObject>;
  readonly template: KubeObject;
  readonly binding: Binding | undefined;
  readonly policies: readonly PropagationPolicy[];
  readonly overrides: readonly OverridePolicy[];
  /** The bindings of the workloads that need this template. */
  readonly users: readonly Binding[];
  /** The revisions that a staged rollout keeps in some members, whose dependencies must stay too. */
  readonly revisions: readonly KubeObject[];
};

/** The annotations of a policy that say how to place its templates. */
const POLICY_ANNOTATIONS = [REPLICA_BOUNDS, FAILBACK, FAILBACK_AFTER];

export function planClaim(observed: ObservedTemplate): Action[] {
  const { type, template, binding, policies } = observed;
  const policy = choosePolicy(template, policies);
  const rival = rivalOf(observed);
  if (rival) return policy ? [reportRival(template, rival)] : [];
  if (isHandledAtAnotherVersion(observed, policy)) return [];

  const awaitedDigest = digestToOutwait(observed, policy);
  const marked = withMarks(withMarks(template, claimMarks(policy)), {
    annotations: { [AWAITING_EDIT]: awaitedDigest },
  });
  // Marking can raise the template's generation. Doing it first spares every member a second write.
  if (!deepEqual(marked, template)) {
    return [update(type, marked, { onDone: (written) => [reportClaim(written, policy)] })];
  }
  if (binding && isBeingDeleted(binding)) return [];
  if (binding && (controllerOf(binding)?.uid ?? template.metadata.uid) !== template.metadata.uid) {
    return [remove(bindingTypeIn(binding.metadata.namespace), binding)];
  }

  const missing = missingOverride(observed, policy);
  if (missing) return [warning(template, "ApplyPolicyFailed", `Waiting for the override policy ${missing} to exist.`)];
  return planBinding(observed, awaitedDigest === undefined ? policy : undefined);
}

function reportClaim(template: KubeObject, policy: PropagationPolicy | undefined): Action {
  if (policy) return event(template, "ApplyPolicySucceed", `Claimed by ${policy.kind} ${policy.metadata.name}.`);
  const consequence = "Its copies keep running, but edits will not reach them until a policy claims it again.";
  return warning(template, "PolicyLost", `No propagation policy selects this ${template.kind}. ${consequence}`);
}

/** A binding's name leaves out the group, and folds case and colons, so two templates can want the same one. */
function rivalOf({ template, binding }: ObservedTemplate): TemplateRef | undefined {
  const owner = binding?.spec.resource;
  const isAnother = owner && (groupKindOf(owner) !== groupKindOf(template) || owner.name !== template.metadata.name);
  return isAnother ? owner : undefined;
}

function reportRival(template: KubeObject, rival: TemplateRef): Action {
  const message = `The binding ${bindingRefOf(rival).name} belongs to the ${groupKindOf(rival)} ${rival.name}. Rename one.`;
  return warning(template, "ApplyPolicyFailed", message);
}

/** One object can be seen at several versions. It is handled at the version that its policy names. */
function isHandledAtAnotherVersion(observed: ObservedTemplate, policy: PropagationPolicy | undefined): boolean {
  const { template, binding, policies } = observed;
  const resource = binding?.spec.resource ?? template;
  const holder = choosePolicy(
    template,
    policies.filter((each) => isClaimant(each, template)),
  );
  const isHeldAtAnotherVersion = policies.some(
    (each) =>
      isClaimant(each, template) &&
      each.spec.resourceSelectors.some(
        (selector) => selector.apiVersion !== template.apiVersion && groupKindOf(selector) === groupKindOf(template),
      ),
  );
  if (isHeldAtAnotherVersion && holder === undefined) return true;
  return resource.apiVersion !== template.apiVersion && (policy === undefined || isHeldAtAnotherVersion);
}

function isClaimant(policy: PropagationPolicy, template: KubeObject): boolean {
  return keyOf(policy) === claimantKeyOf(template);
}

/** A Lazy policy that finds a template already there does nothing with it until its next edit. */
function digestToOutwait(observed: ObservedTemplate, policy: PropagationPolicy | undefined): string | undefined {
  const { template, binding } = observed;
  if (policy?.spec.activationPreference !== "Lazy" || binding?.spec.placement) return undefined;
  const digest = contentDigest(template);
  if (isClaimant(policy, template)) return annotationOf(template, AWAITING_EDIT) === digest ? digest : undefined;
  const isOlder = Number(template.metadata.resourceVersion) < Number(policy.metadata.resourceVersion);
  return isOlder ? digest : undefined;
}

function missingOverride({ overrides }: ObservedTemplate, policy: PropagationPolicy | undefined): string | undefined {
  return policy?.spec.dependentOverrides?.find((name) => !overrides.some(({ metadata }) => metadata.name === name));
}

function planBinding(observed: ObservedTemplate, policy: PropagationPolicy | undefined): Action[] {
  const { template, binding, users } = observed;
  const type = bindingTypeIn(template.metadata.namespace);
  const isWanted = policy !== undefined || users.length > 0;
  // A binding that once had a policy stays, and its copies with it. One that only served others goes with them.
  if (!isWanted && !binding?.spec.placement) return binding ? [remove(type, binding)] : [];

  const isEdited = annotationOf(binding, TEMPLATE_DIGEST) !== contentDigest(template);
  const isPolicyDue = policy?.spec.activationPreference !== "Lazy" || isEdited || !binding?.spec.placement;
  let wanted = withMarks(binding ?? blankBinding(template), claimMarks(policy));
  if (policy && isPolicyDue) wanted = withPolicy(wanted, policy);
  if (isWanted) wanted = withTemplate(wanted, observed, isEdited);
  wanted = withUsers(wanted, users);

  if (binding === undefined) return [ifStillThere(observed, create(type, withMetadata(wanted, { uid: undefined })))];
  return deepEqual(wanted, binding) ? [] : [update(type, wanted)];
}

/** The binding may be missing because its template has just been deleted. A new one would bring the copies back. */
function ifStillThere({ type, template }: ObservedTemplate, action: Action): Action {
  return consult(async (client) => {
    const live = await client.find(type, template.metadata);
    return live?.metadata.uid === template.metadata.uid && !isBeingDeleted(live) ? [action] : [];
  });
}

function blankBinding(template: KubeObject): Binding {
  const resource = referenceTo(template);
  const { apiVersion, kind } = bindingTypeIn(resource.namespace);
  return { apiVersion, kind, metadata: { ...bindingRefOf(resource), uid: "" }, spec: { resource } };
}

function withSpec(binding: Binding, changes: Partial<BindingSpec>): Binding {
  return { ...binding, spec: { ...binding.spec, ...changes } };
}

function withPolicy(binding: Binding, policy: PropagationPolicy): Binding {
  const { placement = {}, conflictResolution, failover, suspension, schedulerName } = policy.spec;
  const annotations = Object.fromEntries(POLICY_ANNOTATIONS.map((key) => [key, annotationOf(policy, key)]));
  return withSpec(withMarks(binding, { annotations }), {
    placement,
    conflictResolution,
    failover,
    suspension,
    schedulerName,
    propagateDeps: policy.spec.propagateDeps || undefined,
    preserveResourcesOnDeletion: policy.spec.preserveResourcesOnDeletion || undefined,
  });
}

function withTemplate(binding: Binding, { template, revisions }: ObservedTemplate, isEdited: boolean): Binding {
  const { uid, namespace } = template.metadata;
  const idLabel = bindingIdLabel(namespace);
  const marked = withMarks(withMetadata(binding, { ownerReferences: [controllerReference(template)] }), {
    labels: { [idLabel]: labelOf(binding, idLabel) ?? derivedId(uid) },
    annotations: {
      [TEMPLATE_DIGEST]: contentDigest(template),
      ...dependencyMarks(binding, template, revisions),
    },
  });
  // Following every new resourceVersion would rewrite the binding each time that the hub writes a status.
  const { resourceVersion } = isEdited ? template.metadata : binding.spec.resource;
  return withSpec(marked, {
    resource: { ...referenceTo(template), uid, resourceVersion },
    replicas: replicasOf(template),
    replicaRequirements: requirementsOf(template),
  });
}

/** With no policy of its own, a dependency is treated as its users are. */
function withUsers(binding: Binding, users: readonly Binding[]): Binding {
  const required = withSpec(binding, { requiredBy: orAbsent(requiredBy(users)) });
  if (binding.spec.placement) return required;
  return withSpec(required, {
    conflictResolution: users.some(({ spec }) => spec.conflictResolution === "Overwrite") ? "Overwrite" : "Abort",
    preserveResourcesOnDeletion: users.some(({ spec }) => spec.preserveResourcesOnDeletion) || undefined,
  });
}
