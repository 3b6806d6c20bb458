/** What other distributions get from their installer and from metrics-server, and we have built in. */
import { ClusterRoles } from "../../../api/types/rbac-v1.ts";
import { KUBELET_CLIENT_USER } from "../../streams/node-dialer.ts";

export const METRICS_READER = {
  metadata: {
    name: "system:aggregated-metrics-reader",
    labels: { "rbac.authorization.k8s.io/aggregate-to-view": "true" },
  },
  rules: [{ verbs: ["get", "list", "watch"], apiGroups: ["metrics.k8s.io"], resources: ["pods", "nodes"] }],
};

/** The server calls nodes as this user. It needs nothing else, so it is not an administrator. */
export const KUBELET_CLIENT_BINDING = {
  metadata: { name: "system:kube-apiserver-kubelet-client" },
  roleRef: { apiGroup: ClusterRoles.group, kind: ClusterRoles.kind, name: "system:kubelet-api-admin" },
  subjects: [{ apiGroup: ClusterRoles.group, kind: "User", name: KUBELET_CLIENT_USER }],
};
