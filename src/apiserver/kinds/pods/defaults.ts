import type {
  Container,
  ContainerPort,
  ContainerStatus,
  EnvVar,
  HTTPGetAction,
  Lifecycle,
  LifecycleHandler,
  Pod,
  PodSpec,
  PodStatus,
  PodTemplateSpec,
  Probe,
  ResourceRequirements,
} from "../../../api/types/core-v1.ts";
import { editEach, editIfSet, withDefaults, withFields } from "../validation/defaulting.ts";
import {
  canOvercommit,
  isHugePages,
  isPodLevelResource,
  type ResourceList,
  roundResources,
  withMissingResources,
} from "../validation/resources.ts";
import { editAllContainers, editOwnContainers } from "./containers.ts";
import { defaultPullPolicy } from "./image.ts";
import { containerTotals } from "./totals.ts";
import { defaultFieldRef, defaultVolume } from "./volume-defaults.ts";

export const DEFAULT_GRACE_PERIOD_SECONDS = 30;

const SPEC_DEFAULTS: Partial<PodSpec> = {
  dnsPolicy: "ClusterFirst",
  restartPolicy: "Always",
  schedulerName: "default-scheduler",
  securityContext: {},
  terminationGracePeriodSeconds: DEFAULT_GRACE_PERIOD_SECONDS,
};
const PROBE_DEFAULTS: Partial<Probe> = {
  timeoutSeconds: 1,
  periodSeconds: 10,
  successThreshold: 1,
  failureThreshold: 3,
};

export function defaultPodTemplate(template: PodTemplateSpec): PodTemplateSpec {
  return withFields(template, { spec: defaultSpec(template.spec) });
}

/** A pod gets more defaults than a template, where adding them would have started a rollout on every upgrade. */
export function defaultPod(pod: Pod): Pod {
  const common = defaultSpec(pod.spec);
  const withRequests = editOwnContainers(common, requestWhatIsLimited);
  const spec = common.hostNetwork ? editOwnContainers(withRequests, publishPorts) : withRequests;
  const gracePeriod = spec.terminationGracePeriodSeconds;
  return withFields(pod, {
    spec: withFields(spec, {
      enableServiceLinks: spec.enableServiceLinks ?? true,
      resources: editIfSet(spec.resources, (resources) => defaultPodLevelResources(resources, spec)),
      terminationGracePeriodSeconds: gracePeriod !== undefined && gracePeriod < 0 ? 1 : gracePeriod,
    }),
    status: editIfSet(pod.status, defaultStatus),
  });
}

function defaultSpec(spec: PodSpec): PodSpec {
  // `serviceAccount` is the older name of the same field.
  const account = spec.serviceAccountName ?? spec.serviceAccount;
  return withFields(editAllContainers(withDefaults(spec, SPEC_DEFAULTS), defaultContainer), {
    serviceAccount: account,
    serviceAccountName: account,
    volumes: editEach(spec.volumes, defaultVolume),
    overhead: roundResources(spec.overhead),
    resources: editIfSet(spec.resources, roundRequirements),
  });
}

function defaultContainer(container: Container): Container {
  return withFields(container, {
    imagePullPolicy: container.imagePullPolicy ?? defaultPullPolicy(container.image),
    terminationMessagePath: container.terminationMessagePath ?? "/dev/termination-log",
    terminationMessagePolicy: container.terminationMessagePolicy ?? "File",
    ports: editEach(container.ports, defaultPort),
    env: editEach(container.env, defaultVariable),
    resources: editIfSet(container.resources, roundRequirements),
    livenessProbe: editIfSet(container.livenessProbe, defaultProbe),
    readinessProbe: editIfSet(container.readinessProbe, defaultProbe),
    startupProbe: editIfSet(container.startupProbe, defaultProbe),
    lifecycle: editIfSet(container.lifecycle, defaultLifecycle),
  });
}

function defaultPort(port: ContainerPort): ContainerPort {
  return withDefaults(port, { protocol: "TCP" });
}

function defaultVariable(variable: EnvVar): EnvVar {
  if (variable.valueFrom === undefined) return variable;
  const source = defaultFieldRef(variable.valueFrom);
  const fileKeyRef = editIfSet(source.fileKeyRef, (ref) => withDefaults(ref, { optional: false }));
  return withFields(variable, { valueFrom: withFields(source, { fileKeyRef }) });
}

function defaultProbe(probe: Probe): Probe {
  return withFields(withDefaults(probe, PROBE_DEFAULTS), {
    httpGet: editIfSet(probe.httpGet, defaultHttpGet),
    grpc: editIfSet(probe.grpc, (grpc) => withDefaults(grpc, { service: "" })),
  });
}

function defaultLifecycle(lifecycle: Lifecycle): Lifecycle {
  return withFields(lifecycle, {
    postStart: editIfSet(lifecycle.postStart, defaultHook),
    preStop: editIfSet(lifecycle.preStop, defaultHook),
  });
}

function defaultHook(hook: LifecycleHandler): LifecycleHandler {
  return withFields(hook, { httpGet: editIfSet(hook.httpGet, defaultHttpGet) });
}

function defaultHttpGet(action: HTTPGetAction): HTTPGetAction {
  return withDefaults(action, { path: "/", scheme: "HTTP" });
}

function roundRequirements(resources: ResourceRequirements): ResourceRequirements {
  return withFields(resources, {
    limits: roundResources(resources.limits),
    requests: roundResources(resources.requests),
  });
}

function requestWhatIsLimited(container: Container): Container {
  const { resources } = container;
  if (resources?.limits === undefined) return container;
  const requests = withMissingResources(resources.requests, resources.limits);
  return withFields(container, { resources: withFields(resources, { requests }) });
}

/** On the host's network, every port is a host port. */
function publishPorts(container: Container): Container {
  const ports = editEach(container.ports, (port) => withDefaults(port, { hostPort: port.containerPort || undefined }));
  return withFields(container, { ports });
}

/** A pod with limits of its own requests what its containers do, or else its limit. */
function defaultPodLevelResources(resources: ResourceRequirements, spec: PodSpec): ResourceRequirements {
  if (resources.limits === undefined && resources.requests === undefined) return resources;
  const totals = (side: "requests" | "limits"): ResourceList =>
    Object.fromEntries([...containerTotals(spec, side)].map(([name, total]) => [name, total.toString()]));
  const hugePages = only(totals("limits"), (name) => isHugePages(name) && resources.requests?.[name] === undefined);
  const limits = withMissingResources(resources.limits, hugePages);
  if (limits === undefined) return resources;
  const requested = only(totals("requests"), (name) => isPodLevelResource(name) && canOvercommit(name));
  const requests = withMissingResources(resources.requests, { ...only(limits, isPodLevelResource), ...requested });
  return withFields(resources, { limits, requests });
}

function only(list: ResourceList, isWanted: (name: string) => boolean): ResourceList {
  return Object.fromEntries(Object.entries(list).filter(([name]) => isWanted(name)));
}

/** `podIP` is the first of `podIPs`. Where the two disagree it wins, since older nodes set it alone. */
function defaultStatus(status: PodStatus): PodStatus {
  const podIP = status.podIP ?? (status.podIPs?.[0]?.ip || undefined);
  const agrees = podIP === undefined || status.podIPs?.[0]?.ip === podIP;
  return withFields(status, {
    podIP,
    podIPs: agrees ? status.podIPs : [{ ip: podIP }],
    containerStatuses: editEach(status.containerStatuses, roundContainerStatus),
    initContainerStatuses: editEach(status.initContainerStatuses, roundContainerStatus),
    ephemeralContainerStatuses: editEach(status.ephemeralContainerStatuses, roundContainerStatus),
  });
}

function roundContainerStatus(status: ContainerStatus): ContainerStatus {
  return withFields(status, {
    allocatedResources: roundResources(status.allocatedResources),
    resources: editIfSet(status.resources, roundRequirements),
  });
}
