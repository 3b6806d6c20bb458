import { keyOf } from "../../api/object.ts";
import { Services } from "../../api/types/core-v1.ts";
import { EndpointSlices } from "../../api/types/discovery-v1.ts";
import type { Informers } from "../../reconcile/informers.ts";
import { byService, type ProxiedPort, proxiedPorts } from "./service-ports.ts";

export type ServiceListener = (serviceKey: string, ports: readonly ProxiedPort[]) => void;

/** Reports each Service's ports now and whenever they or their endpoints may have changed. A deleted one has none. */
export async function watchServicePorts(
  informers: Informers,
  listener: ServiceListener,
  signal: AbortSignal,
): Promise<void> {
  const services = informers.of(Services);
  const slices = informers.of(EndpointSlices);
  await Promise.all([services.synced, slices.synced]);
  if (signal.aborted) return;

  const report = (key: string): void => {
    const service = services.get(key);
    listener(key, service ? proxiedPorts(service, slices.index(byService).get(key)) : []);
  };
  services.onChange((current, previous) => {
    const service = current ?? previous;
    if (service) report(keyOf(service));
  }, signal);
  slices.onChange((...versions) => {
    for (const key of new Set(versions.flatMap((slice) => (slice ? byService(slice) : [])))) report(key);
  }, signal);
}
