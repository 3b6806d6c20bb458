import { invalidObject } from "../../../api/errors.ts";
import { type Service, type ServiceSpec, Services } from "../../../api/types/core-v1.ts";
import type { WriteContext } from "../../context.ts";
import type { FieldErrors } from "../validation/fields.ts";
import { alignClusterIps, dropUnneeded, keepAllocated } from "./carry-over.ts";
import { releaseClusterIp, takeClusterIp } from "./cluster-ips.ts";
import { TRAFFIC_POLICIES } from "./external-access.ts";
import { validateFamilyChoice, validateIpFields, withFamilies, withFamilyPolicy } from "./ip-families.ts";
import { HEADLESS, isLoadBalancer, needsClusterIp } from "./needs.ts";
import { releaseNodePorts, takeNodePorts } from "./node-ports.ts";

/** Nothing can be allocated until these fields make sense, so they are refused ahead of all others. */
function settleFamilies({ metadata, spec: written }: Service, previous: ServiceSpec | undefined): ServiceSpec {
  const refuse = (errors: FieldErrors): void => {
    if (errors.length > 0) throw invalidObject(Services, metadata.name, errors);
  };
  const spec = withFamilyPolicy(written, previous);
  refuse(validateIpFields(spec));
  refuse(validateFamilyChoice(spec, previous));
  return withFamilies(spec);
}

function withClusterIp(service: Service, previous: Service | undefined, context: WriteContext): ServiceSpec {
  if (!needsClusterIp(service.spec)) {
    if (previous) releaseClusterIp(previous, context);
    return service.spec;
  }
  const spec = settleFamilies(service, previous?.spec);
  if (spec.clusterIP === HEADLESS || (previous && needsClusterIp(previous.spec))) return spec;
  const address = takeClusterIp(service, context);
  return spec.clusterIP ? spec : { ...spec, clusterIP: address, clusterIPs: [address] };
}

/** Gives a Service its address and ports, and takes back those that it no longer needs. */
export function allocate(service: Service, previous: Service | undefined, context: WriteContext): Service {
  const before = previous?.spec;
  let spec = alignClusterIps(before ? keepAllocated(service.spec, before) : service.spec, before);
  spec = withClusterIp({ ...service, spec }, previous, context);
  spec = takeNodePorts({ ...service, spec }, before, context);
  if (before) {
    spec = dropUnneeded(spec, before);
    releaseNodePorts(before, spec, context);
  }
  // An unknown policy is left for validation to refuse.
  if (!needsClusterIp(spec) && TRAFFIC_POLICIES.includes(spec.internalTrafficPolicy ?? ""))
    spec = { ...spec, internalTrafficPolicy: undefined };
  const status = isLoadBalancer(spec) && previous ? service.status : { ...service.status, loadBalancer: {} };
  return { ...service, spec, status };
}

export function release(service: Service, context: WriteContext): void {
  releaseClusterIp(service, context);
  releaseNodePorts(service.spec, {}, context);
}
