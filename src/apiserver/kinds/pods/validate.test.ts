import { expect, test } from "vitest";
import { causesOf, container, podOf, startPodApi, warningsOf } from "../../../../test/support/pod-api.ts";
import { Pods } from "../../../api/types/core-v1.ts";

const app = (fields) => ({ containers: [container(fields)] });
const volume = (source) => ({ volumes: [{ name: "data", ...source }] });
const probe = { exec: { command: ["true"] } };
const C = "spec.containers[0]";

const refusedSpecs = [
  [{ containers: [] }, "spec.containers Required"],
  [{ initContainers: [container()] }, "spec.initContainers[0].name Duplicate"],
  [
    { initContainers: [container({ name: "init", livenessProbe: probe })] },
    "spec.initContainers[0].livenessProbe Forbidden",
  ],
  [{ ephemeralContainers: [container({ name: "debug" })] }, "spec.ephemeralContainers Forbidden"],
  [app({ image: " app" }), `${C}.image Invalid`],
  [app({ ports: [{ containerPort: 70000 }] }), `${C}.ports[0].containerPort Invalid`],
  [
    app({ ports: [1, 2].map((containerPort) => ({ containerPort, hostPort: 80 })) }),
    `${C}.ports[1].hostPort Duplicate`,
  ],
  [app({ env: [{ name: "A=B" }] }), `${C}.env[0].name Invalid`],
  [
    app({ env: [{ name: "A", valueFrom: { fieldRef: { fieldPath: "status.phase" } } }] }),
    `${C}.env[0].valueFrom.fieldRef.fieldPath NotSupported`,
  ],
  [app({ volumeMounts: [{ name: "absent", mountPath: "/a" }] }), `${C}.volumeMounts[0].name NotFound`],
  [
    { ...volume({}), ...app({ volumeMounts: [{ name: "data", mountPath: "/a", subPath: "../b" }] }) },
    `${C}.volumeMounts.subPath Invalid`,
  ],
  [app({ livenessProbe: { ...probe, successThreshold: 2 } }), `${C}.livenessProbe.successThreshold Invalid`],
  [app({ readinessProbe: { ...probe, grpc: { port: 1 } } }), `${C}.readinessProbe.grpc Forbidden`],
  [app({ lifecycle: { preStop: { sleep: { seconds: 31 } } } }), `${C}.lifecycle.preStop.sleep Invalid`],
  [app({ resources: { limits: { cpu: "1" }, requests: { cpu: "2" } } }), `${C}.resources.requests Invalid`],
  [app({ resources: { requests: { "example.com/gpu": "1" } } }), `${C}.resources.limits Required`],
  [app({ resources: { claims: [{ name: "gpu" }] } }), `${C}.resources.claims[0] NotFound`],
  [
    { resources: { requests: { cpu: "1" } }, ...app({ resources: { requests: { cpu: "2" } } }) },
    "spec.resources.requests[cpu] Invalid",
  ],
  [app({ securityContext: { privileged: true, allowPrivilegeEscalation: false } }), `${C}.securityContext Invalid`],
  [
    { securityContext: { seccompProfile: { type: "Localhost" } } },
    "spec.securityContext.seccompProfile.localhostProfile Required",
  ],
  [
    { hostNetwork: true, securityContext: { sysctls: [{ name: "net.a", value: "1" }] } },
    "spec.securityContext.sysctls[0].name Invalid",
  ],
  [{ os: { name: "windows" }, hostPID: true }, "spec.hostPID Forbidden"],
  [volume({ emptyDir: {}, hostPath: { path: "/a" } }), "spec.volumes[0].hostPath Forbidden"],
  [
    volume({ configMap: { name: "a", items: [{ key: "a", path: "../a" }] } }),
    "spec.volumes[0].configMap.items[0].path Invalid",
  ],
  [
    volume({ projected: { sources: [{ serviceAccountToken: { path: "/token" } }] } }),
    "spec.volumes[0].projected.path Invalid",
  ],
  [volume({ nfs: { server: "files", path: "relative" } }), "spec.volumes[0].nfs.path Invalid"],
  [{ dnsPolicy: "None" }, "spec.dnsConfig Required"],
  [{ hostAliases: [{ ip: "nowhere" }] }, "spec.hostAliases[0].ip Invalid"],
  [{ tolerations: [{ key: "a", operator: "Exists", value: "b" }] }, "spec.tolerations[0].operator Invalid"],
  [
    { topologySpreadConstraints: [{ maxSkew: 0, topologyKey: "zone", whenUnsatisfiable: "DoNotSchedule" }] },
    "spec.topologySpreadConstraints[0].maxSkew Invalid",
  ],
  [{ nodeName: "one", schedulingGates: [{ name: "queue" }] }, "spec.nodeName Forbidden"],
];

test("a faulty pod is refused with the cause that Kubernetes gives", async () => {
  const { tryPod } = await startPodApi();
  for (const [spec, cause] of refusedSpecs) expect.soft(await causesOf(tryPod(spec))).toEqual([cause]);
});

const tolerant = [{ operator: "Exists" }];
const gated = { schedulingGates: [{ name: "queue" }], nodeSelector: { disk: "ssd" } };
const updates = [
  { name: "a new image", change: app({ image: "app:2" }), want: [] },
  { name: "a new command", change: app({ command: ["other"] }), want: ["spec Forbidden"] },
  {
    name: "one more container",
    change: { containers: [container(), container({ name: "two" })] },
    want: ["spec.containers Forbidden"],
  },
  {
    name: "an amount written another way",
    spec: app({ resources: { limits: { memory: "1Ki" } } }),
    change: app({ resources: { limits: { memory: "1024" } } }),
    want: [],
  },
  { name: "an earlier deadline", spec: { activeDeadlineSeconds: 9 }, change: { activeDeadlineSeconds: 8 }, want: [] },
  {
    name: "a later deadline",
    spec: { activeDeadlineSeconds: 9 },
    change: { activeDeadlineSeconds: 10 },
    want: ["spec.activeDeadlineSeconds Invalid"],
  },
  {
    name: "one more toleration",
    spec: { tolerations: tolerant },
    change: { tolerations: [...tolerant, { key: "a" }] },
    want: [],
  },
  {
    name: "no tolerations",
    spec: { tolerations: tolerant },
    change: { tolerations: null },
    want: ["spec.tolerations Forbidden"],
  },
  {
    name: "a narrower selector while gated",
    spec: gated,
    change: { nodeSelector: { zone: "a" }, schedulingGates: null },
    want: [],
  },
  {
    name: "a wider selector while gated",
    spec: gated,
    change: { nodeSelector: null },
    want: ["spec.nodeSelector Invalid"],
  },
  { name: "a selector when not gated", change: { nodeSelector: { zone: "a" } }, want: ["spec Forbidden"] },
  {
    name: "a new gate",
    change: { schedulingGates: [{ name: "queue" }] },
    want: ["spec.schedulingGates[0].name Forbidden"],
  },
];

test("only a few parts of a pod's spec may change", async () => {
  const { client, merge } = await startPodApi();
  for (const [index, { name, spec, change, want }] of updates.entries()) {
    const pod = await client.create(
      Pods,
      podOf({ automountServiceAccountToken: false, ...spec }, { name: `pod-${index}` }),
    );
    expect.soft(await causesOf(merge(Pods, pod, { spec: change })), name).toEqual(want);
  }
});

test("what is valid but doubtful is warned about", async () => {
  const { http } = await startPodApi();
  const body = podOf({
    nodeSelector: { "beta.kubernetes.io/os": "linux" },
    ...volume({ secret: { secretName: "keys", items: ["a", "a/b"].map((path) => ({ key: "k", path })) } }),
    ...app({ env: [{ name: "A" }, { name: "A" }], resources: { requests: { memory: "100m" } } }),
  });
  const warnings = warningsOf(await http("POST", "/api/v1/namespaces/default/pods", { body }));
  expect(warnings).toContain('use "kubernetes.io/os" instead');
  expect(warnings).toContain('overlapping paths: "a/b" with "a"');
  expect(warnings).toContain('env[1]: hides previous definition of "A"');
  expect(warnings).toContain('fractional byte value "100m"');
});
