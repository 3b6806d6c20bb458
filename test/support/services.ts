import { Services } from "../../src/api/types/core-v1.ts";
import { EndpointSlices } from "../../src/api/types/discovery-v1.ts";

/** A Service in `default` with one port, named `http`. It has no selector, so its endpoints are the test's to write. */
export function service(name, spec = {}, more = {}) {
  const ports = [{ name: "http", port: 80, protocol: "TCP" }];
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: { namespace: "default", name },
    spec: { ports, ...spec },
    ...more,
  };
}

/** Each endpoint is an address, or `{ address, ...other fields }`. */
export function slice(name, endpoints, { port = 8080, protocol = "TCP", suffix = "1" } = {}) {
  return {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { namespace: "default", name: `${name}-${suffix}`, labels: { "kubernetes.io/service-name": name } },
    addressType: "IPv4",
    ports: [{ name: "http", port, protocol }],
    endpoints: endpoints.map((each) => {
      const { address, ...fields } = typeof each === "string" ? { address: each } : each;
      return { addresses: [address], ...fields };
    }),
  };
}

export const TERMINATING = { ready: false, serving: true, terminating: true };

/** Creates or replaces Services and slices, and lets the informers catch up. */
export async function putServices({ client, clock }, ...objects) {
  const written = [];
  for (const object of objects) {
    const type = object.kind === "Service" ? Services : EndpointSlices;
    written.push(await client.apply(type, object, { fieldManager: "test" }));
  }
  await clock.settle();
  return written;
}
