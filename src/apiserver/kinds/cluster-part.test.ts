import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { resourcePath } from "../../api/request.ts";
import { Leases } from "../../api/types/coordination-v1.ts";
import {
  ConfigMaps,
  Endpoints,
  Events,
  LimitRanges,
  Namespaces,
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  ResourceQuotas,
  Secrets,
  Services,
} from "../../api/types/core-v1.ts";
import { EndpointSlices } from "../../api/types/discovery-v1.ts";
import { Events as NewerEvents } from "../../api/types/events-v1.ts";
import { FlowSchemas, PriorityLevelConfigurations } from "../../api/types/flowcontrol-v1.ts";
import { IngressClasses, Ingresses, NetworkPolicies, ServiceCIDRs } from "../../api/types/networking-v1.ts";
import { RuntimeClasses } from "../../api/types/node-v1.ts";
import { DeviceClasses, ResourceClaims, ResourceSlices } from "../../api/types/resource-v1.ts";
import { PriorityClasses } from "../../api/types/scheduling-v1.ts";
import { CSIDrivers, StorageClasses, VolumeAttachments } from "../../api/types/storage-v1.ts";

const metadata = { namespace: "default", name: "a" };
const claimSpec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
const volumeSpec = { accessModes: ["ReadWriteOnce"], capacity: { storage: "1Gi" }, hostPath: { path: "/data" } };
const backend = { service: { name: "web", port: { number: 80 } } };
const selecting = (expression) => ({ spec: { selectors: [{ cel: { expression } }] } });

const start = () => startTestCluster({ components: [] });
const draft = (type, fields) => ({ metadata: type.namespaced ? metadata : { name: "a" }, ...fields });
const merge = (client, type, body, subresource) =>
  client.patch(type, metadata, { type: "merge", body }, { subresource });

async function causesOf(write) {
  const causes = await write.then(
    () => [],
    (error) => error.details?.causes ?? Promise.reject(error),
  );
  return causes.map(({ field, reason }) => `${field} ${reason.replace("FieldValue", "")}`);
}

const creates = [
  [Namespaces, { spec: { finalizers: ["mine"] } }, ["spec.finalizers Invalid"]],
  [
    Nodes,
    { spec: { podCIDR: "x", taints: [{ key: "a" }] } },
    ["metadata.taints[0].effect Required", "spec.podCIDRs[0] Invalid"],
  ],
  [ConfigMaps, { data: { "..": "", a: "" }, binaryData: { a: "" } }, ["data[..] Invalid", "data[a] Invalid"]],
  [Secrets, { type: "kubernetes.io/tls", stringData: { "tls.crt": "" } }, ["data[tls.key] Required"]],
  [Events, { involvedObject: { namespace: "other" } }, ["involvedObject.namespace Invalid"]],
  [NewerEvents, {}, ["eventTime Required", "type Invalid"]],
  [Leases, { spec: { leaseDurationSeconds: 0 } }, ["spec.leaseDurationSeconds Invalid"]],
  [PriorityClasses, { value: 1_000_000_001 }, ["value Forbidden"]],
  [RuntimeClasses, { handler: "A" }, ["handler Invalid"]],
  [
    Services,
    { spec: { ports: [{ port: 80, name: "a" }, { port: 80 }] } },
    ["spec.ports[1].name Required", "spec.ports[1] Duplicate"],
  ],
  [Endpoints, { subsets: [{ addresses: [{ ip: "127.0.0.2" }] }] }, ["subsets[0].addresses[0].ip Invalid"]],
  [
    EndpointSlices,
    { addressType: "IPv6", endpoints: [{ addresses: ["FD00::1"] }] },
    ["endpoints[0].addresses[0] Invalid"],
  ],
  [
    LimitRanges,
    { spec: { limits: [{ type: "Pod", min: { cpu: "2" }, max: { cpu: "1" } }] } },
    ["spec.limits[0].min[cpu] Invalid"],
  ],
  [ResourceQuotas, { spec: { hard: { cpu: "1" }, scopes: ["BestEffort"] } }, ["spec.scopes Invalid"]],
  [
    Ingresses,
    { spec: { rules: [{ http: { paths: [{ backend }] } }] } },
    ["spec.rules[0].http.paths[0].pathType Required"],
  ],
  [
    NetworkPolicies,
    { spec: { egress: [{ to: [{ ipBlock: { cidr: "10.0.0.0/8", except: ["11.0.0.0/16"] } }] }] } },
    ["spec.egress[0].to[0].ipBlock.except[0] Invalid"],
  ],
  [ServiceCIDRs, { spec: { cidrs: ["10.0.0.1/8"] } }, ["spec.cidrs[0] Invalid"]],
  [PersistentVolumeClaims, {}, ["spec.accessModes Required", "spec.resources[storage] Required"]],
  [
    PersistentVolumes,
    { spec: { ...volumeSpec, local: { path: "/a" } } },
    ["spec.nodeAffinity Required", "spec.local Forbidden"],
  ],
  [StorageClasses, { reclaimPolicy: "Recycle" }, ["provisioner Required", "reclaimPolicy NotSupported"]],
  [CSIDrivers, { spec: { fsGroupPolicy: "x" } }, ["spec.fsGroupPolicy NotSupported"]],
  [VolumeAttachments, { spec: { attacher: "a", nodeName: "a" } }, ["spec.source Required"]],
  [DeviceClasses, selecting("device.driver =="), ["spec.selectors[0].cel.expression Invalid"]],
  [DeviceClasses, selecting("device.driver"), ["spec.selectors[0].cel.expression Invalid"]],
  [DeviceClasses, selecting("device.capacity['a'].b > 1"), ["spec.selectors[0].cel.expression Invalid"]],
  [DeviceClasses, selecting("device.attributes['a'].b"), []],
  [DeviceClasses, selecting("gadget.driver == 'a'"), ["spec.selectors[0].cel.expression Invalid"]],
  [DeviceClasses, selecting("cel.bind(c, device.capacity['a.b'], c.memory.compareTo(quantity('1Gi')) >= 0)"), []],
  [
    ResourceClaims,
    { spec: { devices: { requests: [{ name: "a", exactly: { deviceClassName: "a", adminAccess: true } }] } } },
    ["spec.devices.requests[0].adminAccess Forbidden"],
  ],
  [ResourceSlices, { spec: { driver: "a", pool: { name: "a", resourceSliceCount: 1 } } }, ["spec Required"]],
  [
    FlowSchemas,
    { spec: { matchingPrecedence: 1, priorityLevelConfiguration: { name: "a" } } },
    ["spec.matchingPrecedence Invalid"],
  ],
  [PriorityLevelConfigurations, { spec: { type: "Limited" } }, ["spec.limited Required"]],
];

test("a create is refused with every cause", async () => {
  const { client } = await start();
  for (const [type, fields, causes] of creates) {
    expect.soft(await causesOf(client.create(type, draft(type, fields), { dryRun: true })), type.kind).toEqual(causes);
  }
});

/** What is created, its row in `kubectl get -o wide` after the name, then a change that is refused and its cause. */
const lifetimes = [
  [ConfigMaps, { immutable: true, data: { a: "b" } }, [1, "0s"], { data: { a: "c" } }, "data Forbidden"],
  [Secrets, { stringData: { a: "b" } }, ["Opaque", 1, "0s"], { type: "other" }, "type Invalid"],
  [PriorityClasses, { value: 5 }, [5, false, "0s", "PreemptLowerPriority"], { value: 6 }, "value Forbidden"],
  [
    Services,
    { spec: { clusterIP: "None", selector: { a: "b" } } },
    ["ClusterIP", "None", "<none>", "<none>", "0s", "a=b"],
    { spec: { ports: [{ port: 0 }] } },
    "spec.ports[0].port Invalid",
  ],
  [
    EndpointSlices,
    { addressType: "IPv4", endpoints: [{ addresses: ["10.0.0.1"] }] },
    ["IPv4", "<unset>", "10.0.0.1", "0s"],
    { addressType: "FQDN" },
    "addressType Invalid",
  ],
  [
    PersistentVolumes,
    { spec: volumeSpec },
    ["1Gi", "RWO", "Retain", "Pending", "", "", "<unset>", "", "0s", "Filesystem"],
    { spec: { hostPath: { path: "/other" } } },
    "spec.persistentvolumesource Forbidden",
  ],
  [
    PersistentVolumeClaims,
    { spec: claimSpec },
    ["Pending", "", "", "", "", "<unset>", "0s", "Filesystem"],
    { spec: { accessModes: ["ReadWriteMany"] } },
    "spec Forbidden",
  ],
  [
    StorageClasses,
    { provisioner: "a" },
    ["a", "Delete", "Immediate", false, "0s"],
    { provisioner: "b" },
    "provisioner Forbidden",
  ],
  [
    Nodes,
    { spec: { providerID: "a", unschedulable: true } },
    ["Unknown,SchedulingDisabled", "<none>", "0s", "", "<none>", "<none>", "<unknown>", "<unknown>", "<unknown>"],
    { spec: { providerID: "b" } },
    "spec.providerID Forbidden",
  ],
];

test("an object is defaulted, shown, and keeps what is immutable", async () => {
  const { client, http } = await start();
  const headers = { accept: "application/json;as=Table;v=v1;g=meta.k8s.io" };
  for (const [type, fields, cells, change, cause] of lifetimes) {
    const created = await client.create(type, draft(type, fields));
    const { body } = await http("GET", resourcePath({ resource: type, ...created.metadata }), { headers });
    expect.soft(body.rows[0].cells, type.kind).toEqual(["a", ...cells]);
    expect.soft(await causesOf(merge(client, type, change)), type.kind).toContain(cause);
  }
});

test("a deleted namespace takes no new objects, and goes when it is finalized", async () => {
  const { client } = await start();
  const ref = { name: "team" };
  const fill = () => client.create(ConfigMaps, { metadata: { namespace: "team", name: "a" } });
  await expect(fill()).rejects.toMatchObject({ code: 404 });
  await expect(client.delete(Namespaces, { name: "default" })).rejects.toMatchObject({ code: 403 });

  await client.create(Namespaces, { metadata: ref });
  await client.delete(Namespaces, ref);
  expect(await causesOf(fill())).toEqual(["metadata.namespace NamespaceTerminating"]);
  await client.modify(Namespaces, ref, (namespace) => ({ ...namespace, spec: {} }));
  expect((await client.get(Namespaces, ref)).status.phase).toBe("Terminating");
  await client.modify(Namespaces, ref, (namespace) => ({ ...namespace, spec: {} }), { subresource: "finalize" });
  expect(await client.find(Namespaces, ref)).toBeUndefined();
});

test("both groups serve the same Events", async () => {
  const { client } = await start();
  await client.create(Events, {
    metadata,
    involvedObject: { namespace: "default", name: "web" },
    message: "hello",
    count: 2,
  });
  const { items } = await client.list(NewerEvents, { fieldSelector: "regarding.name=web" });
  expect(items).toMatchObject([{ note: "hello", deprecatedCount: 2 }]);
});

test("a claim gets the default class and protection, and grows only when bound to a class that allows it", async () => {
  const { client } = await start();
  const annotations = { "storageclass.kubernetes.io/is-default-class": "true" };
  await client.create(StorageClasses, { metadata: { name: "a", annotations }, provisioner: "a" });
  expect(await client.create(PersistentVolumeClaims, { metadata, spec: claimSpec })).toMatchObject({
    metadata: { finalizers: ["kubernetes.io/pvc-protection"] },
    spec: { storageClassName: "a" },
  });
  const grow = () => merge(client, PersistentVolumeClaims, { spec: { resources: { requests: { storage: "2Gi" } } } });
  await expect(grow()).rejects.toThrow("immutable");
  await merge(client, PersistentVolumeClaims, { status: { phase: "Bound" } }, "status");
  await expect(grow()).rejects.toThrow("must support resize");
  await merge(client, StorageClasses, { allowVolumeExpansion: true });
  expect((await grow()).spec.resources.requests.storage).toBe("2Gi");
});

test("an Ingress gets the default class, and a new node a taint", async () => {
  const { client } = await start();
  const annotations = { "ingressclass.kubernetes.io/is-default-class": "true" };
  await client.create(IngressClasses, {
    metadata: { name: "edge", annotations },
    spec: { controller: "example.com/edge" },
  });
  expect((await client.create(Ingresses, { metadata, spec: { defaultBackend: backend } })).spec.ingressClassName).toBe(
    "edge",
  );
  expect((await client.create(Nodes, draft(Nodes))).spec.taints).toEqual([
    { key: "node.kubernetes.io/not-ready", effect: "NoSchedule" },
  ]);
});

test("a new cluster has the system's priority classes and flow-control objects", async () => {
  const { client, logs } = await start();
  const counts = await Promise.all(
    [PriorityClasses, FlowSchemas, PriorityLevelConfigurations].map(
      async (type) => (await client.list(type)).items.length,
    ),
  );
  expect(counts).toEqual([2, 11, 8]);
  expect(logs).toEqual([]);
  await expect(client.delete(PriorityClasses, { name: "system-node-critical" })).rejects.toMatchObject({ code: 403 });
});
