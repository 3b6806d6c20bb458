import { expect, test } from "vitest";
import { bestVolumeFor } from "./volumes.ts";

const accessModes = ["ReadWriteOnce"];
const claim = {
  metadata: { namespace: "default", name: "data", uid: "u" },
  spec: { accessModes, resources: { requests: { storage: "2Gi" } }, selector: { matchLabels: { tier: "fast" } } },
};
const node = { metadata: { name: "a", labels: { zone: "east" } } };
const claimRef = { namespace: "default", name: "data" };
const inWest = {
  required: { nodeSelectorTerms: [{ matchExpressions: [{ key: "zone", operator: "In", values: ["west"] }] }] },
};
const volume = (name, { storage = "5Gi", tier = "fast", ...spec }) => ({
  metadata: { name, labels: { tier } },
  spec: { accessModes, capacity: { storage }, ...spec },
  status: { phase: "Available" },
});

test.each([
  ["is smaller and fits", { storage: "2Gi" }, "candidate"],
  ["is too small", { storage: "2G" }, "plain"],
  ["has more access modes than needed", { storage: "2Gi", accessModes: [...accessModes, "ReadWriteMany"] }, "plain"],
  ["lacks the access mode", { accessModes: ["ReadOnlyMany"] }, "plain"],
  ["is a block device", { volumeMode: "Block" }, "plain"],
  ["is of another class", { storageClassName: "other" }, "plain"],
  ["misses the selector", { tier: "slow" }, "plain"],
  ["is out of the node's reach", { nodeAffinity: inWest }, "plain"],
  ["was an earlier claim's", { claimRef: { ...claimRef, uid: "earlier" } }, "plain"],
  [
    "is reserved, whatever its class and labels",
    { claimRef, storage: "9Gi", tier: "slow", storageClassName: "other" },
    "candidate",
  ],
  ["is reserved but out of reach", { claimRef, nodeAffinity: inWest }, undefined],
])("when a volume %s", (_name, spec, want) => {
  expect(bestVolumeFor(claim, [volume("plain", {}), volume("candidate", spec)], node)?.metadata.name).toBe(want);
});
