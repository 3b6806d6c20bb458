import { ApiError } from "../../src/api/errors.ts";
import { Namespaces, Pods, ServiceAccounts } from "../../src/api/types/core-v1.ts";
import { startTestCluster } from "./cluster.ts";

export const container = (fields = {}) => ({ name: "app", image: "app:1", ...fields });

export const podOf = (spec = {}, metadata = {}) => ({
  metadata: { name: "web", namespace: "default", ...metadata },
  spec: { containers: [container()], ...spec },
});

/** A server without controllers, so that objects and their status stay as a test wrote them. */
export async function startPodApi() {
  const cluster = await startTestCluster({ components: [] });
  const { client } = cluster;
  const addAccount = (namespace) => client.create(ServiceAccounts, { metadata: { name: "default", namespace } });
  if (!(await client.find(ServiceAccounts, { name: "default", namespace: "default" }))) await addAccount("default");
  return {
    ...cluster,
    tryPod: (spec, metadata) => client.create(Pods, podOf(spec, metadata), { dryRun: true }),
    async addNamespace(name, labels) {
      await client.create(Namespaces, { metadata: { name, labels } });
      await addAccount(name);
    },
    merge: (type, { metadata }, body, options = {}) => client.patch(type, metadata, { type: "merge", body }, options),
  };
}

/** The causes with which a write is refused, such as `spec.replicas Invalid`; none if it is accepted. */
export async function causesOf(write) {
  try {
    await write;
    return [];
  } catch (error) {
    if (!(error instanceof ApiError) || error.code !== 422) throw error;
    return [
      ...new Set(error.details.causes.map(({ field, reason }) => `${field} ${reason.replace("FieldValue", "")}`)),
    ];
  }
}

/** The text of the Warning headers of an HTTP answer. */
export function warningsOf({ headers }) {
  return [headers.warning ?? []].flat().join("\n").replaceAll('\\"', '"');
}
