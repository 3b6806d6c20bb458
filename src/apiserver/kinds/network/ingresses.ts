import { invalid, required } from "../../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems } from "../../../api/names.ts";
import {
  type Ingress,
  type IngressClass,
  IngressClasses,
  type IngressClassParametersReference,
  Ingresses,
} from "../../../api/types/networking-v1.ts";
import { own } from "../../../api/values.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { specChanged } from "../../generation.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { abridged, NONE } from "../cells.ts";
import { storedOnly } from "../stored-only.ts";
import { editIfSet, withDefaults, withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  invalidIf,
  oneOf,
  optional,
  requiredIf,
  unchanged,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { atMostBytes } from "../validation/metadata.ts";
import { validateIngressSpec, validateLocalReference } from "./ingress-rules.ts";
import { balancerAddresses, INGRESS_POINTS_PATH, ingressPointWarnings, validateIngressPoint } from "./load-balancer.ts";

export const INGRESS_CLASS_ANNOTATION = "kubernetes.io/ingress.class";

const MAX_CONTROLLER_BYTES = 250;
const URL_PATH = /^[A-Za-z0-9/\-._~%!$&'()*+,;=:]+$/;

function validateIngress({ metadata, spec }: Ingress, previous: Ingress | undefined): FieldErrors {
  const annotated = own(metadata.annotations, INGRESS_CLASS_ANNOTATION);
  const named = spec.ingressClassName;
  const disagree = !previous && annotated !== undefined && named !== undefined && annotated !== named;
  return [
    ...validateIngressSpec(spec),
    ...invalidIf(
      disagree,
      `annotations.${INGRESS_CLASS_ANNOTATION}`,
      annotated,
      "must match `ingressClassName` when both are specified",
    ),
  ];
}

const needsController = storedOnly("Ingresses", "has no ingress controller of its own");

/** An Ingress that names a class, or got the default one, is meant for a controller that the user runs. */
function classlessWarnings(ingress: Ingress, previous: Ingress | undefined): string[] {
  return ingress.spec.ingressClassName === undefined ? needsController(ingress, previous) : [];
}

function ingressWarnings({ metadata, spec }: Ingress, previous: Ingress | undefined): string[] {
  const isAnnotated = own(metadata.annotations, INGRESS_CLASS_ANNOTATION) !== undefined;
  if (previous || !isAnnotated || spec.ingressClassName !== undefined) return [];
  return [`annotation "${INGRESS_CLASS_ANNOTATION}" is deprecated, please use 'spec.ingressClassName' instead`];
}

export const ingresses: Resource = defineResource<Ingress>({
  type: Ingresses,
  isNewGeneration: specChanged,
  validate: validateIngress,
  warnings: (ingress, previous) => [...ingressWarnings(ingress, previous), ...classlessWarnings(ingress, previous)],
  status: {
    validate: ({ status }) => each(INGRESS_POINTS_PATH, status?.loadBalancer?.ingress, validateIngressPoint),
    warnings: ingressPointWarnings,
  },
  columns: [
    nameColumn,
    {
      name: "Class",
      description: "The IngressClass that serves it.",
      cell: ({ spec }) => spec.ingressClassName ?? NONE,
    },
    {
      name: "Hosts",
      description: "The host names that its rules match.",
      cell: ({ spec }) => abridged(spec.rules?.flatMap(({ host }) => host ?? []) ?? []) || "*",
    },
    {
      name: "Address",
      description: "Where it can be reached.",
      cell: (ingress) => balancerAddresses(ingress).join(","),
    },
    {
      name: "Ports",
      description: "The ports on which it is served.",
      cell: ({ spec }) => (spec.tls ? "80, 443" : "80"),
    },
    ageColumn,
  ],
});

function validateController(path: string, controller: string | undefined): FieldErrors {
  if (!controller) return [required(path)];
  const [, domain, rest = ""] = /^([^/]+)\/(.+)$/s.exec(controller) ?? [];
  if (domain === undefined)
    return [invalid(path, controller, 'must be a domain-prefixed path (such as "acme.io/foo")')];
  return [
    ...wellFormed(path, domain, dnsSubdomainProblems),
    ...invalidIf(!URL_PATH.test(rest), path, rest, "must hold only the characters of a URL's path"),
  ];
}

function validateParameters(path: string, parameters: IngressClassParametersReference): FieldErrors {
  const { scope, namespace } = parameters;
  const namespacePath = `${path}.namespace`;
  const isNamespaced = scope === "Namespace";
  return [
    ...validateLocalReference(path, parameters),
    ...oneOf(`${path}.scope`, scope ?? undefined, ["Cluster", "Namespace"]),
    ...requiredIf(isNamespaced && namespace === undefined, namespacePath, "`parameters.scope` is set to 'Namespace'"),
    ...(isNamespaced ? wellFormed(namespacePath, namespace, dnsLabelProblems) : VALID),
    ...disallowedIf(
      scope === "Cluster" && namespace !== undefined,
      namespacePath,
      "`parameters.scope` is set to 'Cluster'",
    ),
  ];
}

function describeParameters({ spec: { parameters } }: IngressClass): string {
  if (parameters === undefined) return NONE;
  const { kind, apiGroup, name } = parameters;
  return apiGroup === undefined ? `${kind}/${name}` : `${kind}.${apiGroup}/${name}`;
}

export const ingressClasses: Resource = defineResource<IngressClass>({
  type: IngressClasses,
  defaults(ingressClass) {
    const parameters = editIfSet(ingressClass.spec.parameters, (given) => withDefaults(given, { scope: "Cluster" }));
    return withFields(ingressClass, { spec: withFields(ingressClass.spec, { parameters }) });
  },
  isNewGeneration: specChanged,
  validate: ({ spec: { controller, parameters } }, previous) => [
    ...atMostBytes("spec.controller", controller, MAX_CONTROLLER_BYTES),
    ...validateController("spec.controller", controller),
    ...(previous ? unchanged("spec.controller", controller, previous.spec.controller) : VALID),
    ...optional("spec.parameters", parameters, validateParameters),
  ],
  columns: [
    nameColumn,
    { name: "Controller", description: "What serves Ingresses of this class.", cell: ({ spec }) => spec.controller },
    { name: "Parameters", description: "The object that holds the controller's settings.", cell: describeParameters },
    ageColumn,
  ],
});
