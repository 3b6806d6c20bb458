import { DeploymentConfigs } from "../../../api/types/openshift-apps-v1.ts";
import { ClusterRoles } from "../../../api/types/rbac-v1.ts";
import type { PartFactory } from "../../part.ts";
import { deploymentConfigs } from "./deployment-configs.ts";

const { group, plural } = DeploymentConfigs;

/** Whoever may view or edit Deployments through the standard roles may do the same to DeploymentConfigs. */
const GRANTS = [
  { role: "view", verbs: ["get", "list", "watch"], resources: [plural, `${plural}/scale`, `${plural}/status`] },
  {
    role: "edit",
    verbs: ["create", "update", "patch", "delete", "deletecollection"],
    resources: [plural, `${plural}/scale`],
  },
];

export const openShiftPart: PartFactory = (server) => ({
  resources: [deploymentConfigs()],
  bootstrap: () =>
    server.transact((transaction) => {
      for (const { role, ...rule } of GRANTS) {
        const labels = { [`rbac.authorization.k8s.io/aggregate-to-${role}`]: "true" };
        const metadata = { name: `flotilla:${plural}-${role}`, labels };
        if (transaction.peek(ClusterRoles, metadata)) continue;
        transaction.put(ClusterRoles, { metadata, rules: [{ ...rule, apiGroups: [group] }] });
      }
    }),
});
