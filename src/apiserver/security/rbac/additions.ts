/** What other distributions get from their installer, and we have built in. */
import { ClusterRoles } from "../../../api/types/rbac-v1.ts";
import { KUBELET_CLIENT_USER } from "../../streams/node-dialer.ts";

/** The server calls nodes as this user. It needs nothing else, so it is not an administrator. */
export const KUBELET_CLIENT_BINDING = {
  metadata: { name: "system:kube-apiserver-kubelet-client" },
  roleRef: { apiGroup: ClusterRoles.group, kind: ClusterRoles.kind, name: "system:kubelet-api-admin" },
  subjects: [{ apiGroup: ClusterRoles.group, kind: "User", name: KUBELET_CLIENT_USER }],
};
