import { expect, test } from "vitest";
import { container, startPodApi } from "../../../../test/support/pod-api.ts";
import { deepFreeze } from "../../../api/values.ts";
import { defaultPod, defaultPodTemplate } from "./defaults.ts";
import { defaultPullPolicy } from "./image.ts";

const digest = `sha256:${"a".repeat(64)}`;

test.each([
  ["app", "Always"],
  ["app:latest", "Always"],
  ["127.0.0.1:5000/app", "Always"],
  [`app:latest@${digest}`, "Always"],
  ["127.0.0.1:5000/app:1", "IfNotPresent"],
  [`app@${digest}`, "IfNotPresent"],
  ["Not An Image", "IfNotPresent"],
])("the image %s is pulled %s", (image, policy) => {
  expect(defaultPullPolicy(image)).toBe(policy);
});

test("a pod shares the containers of a defaulted template, and defaulting again changes nothing", () => {
  const containers = [container({ ports: [{ containerPort: 80 }], readinessProbe: { httpGet: { port: 80 } } })];
  const template = deepFreeze(defaultPodTemplate({ spec: { containers, volumes: [{ name: "scratch" }] } }));
  expect(defaultPodTemplate(template)).toBe(template);
  const pod = defaultPod({ metadata: {}, spec: template.spec });
  expect(pod.spec.containers).toBe(template.spec.containers);
  expect(defaultPod(pod)).toBe(pod);
});

test("a new pod gets what a template does not", async () => {
  const { tryPod } = await startPodApi();
  const limits = { cpu: "100u", memory: "1Gi" };
  const pod = await tryPod({
    hostNetwork: true,
    containers: [container({ resources: { limits }, ports: [{ containerPort: 80 }] })],
  });
  expect(pod.spec.containers[0]).toMatchObject({
    resources: { requests: { cpu: "1m", memory: "1Gi" } },
    ports: [{ hostPort: 80 }],
  });
  expect(pod.status).toEqual({ phase: "Pending", qosClass: "Guaranteed" });
});

test("a pod with limits of its own requests the peak of its containers, or else its limit", async () => {
  const { tryPod } = await startPodApi();
  const asking = (name, cpu, fields = {}) => container({ name, resources: { requests: { cpu } }, ...fields });
  const pod = await tryPod({
    resources: { limits: { cpu: "8", memory: "1Gi" } },
    initContainers: [asking("sidecar", "1", { restartPolicy: "Always" }), asking("init", "5")],
    containers: [asking("app", "2")],
  });
  expect(pod.spec.resources.requests).toEqual({ cpu: "6", memory: "1Gi" });
});

test("a new pod's gates and label keys are settled, and fields of disabled features dropped", async () => {
  const { tryPod } = await startPodApi();
  const spread = {
    maxSkew: 1,
    topologyKey: "zone",
    whenUnsatisfiable: "DoNotSchedule",
    labelSelector: {},
    matchLabelKeys: ["hash"],
  };
  const { spec, status } = await tryPod(
    {
      automountServiceAccountToken: false,
      schedulingGates: [{ name: "queue" }],
      topologySpreadConstraints: [spread],
      hostnameOverride: "other",
      volumes: [{ name: "data", image: { reference: "data:1" } }],
      containers: [container({ restartPolicy: "Never", volumeMounts: [{ name: "data", mountPath: "/data" }] })],
    },
    { labels: { hash: "abc" } },
  );
  expect(status.conditions).toMatchObject([{ type: "PodScheduled", status: "False", reason: "SchedulingGated" }]);
  expect(spec.topologySpreadConstraints[0].labelSelector.matchExpressions).toEqual([
    { key: "hash", operator: "In", values: ["abc"] },
  ]);
  expect(
    [spec.hostnameOverride, spec.volumes, spec.containers[0].restartPolicy, spec.containers[0].volumeMounts].filter(
      Boolean,
    ),
  ).toEqual([]);
});
