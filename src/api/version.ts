/** The Kubernetes release whose behaviour Flotilla has. */
export const KUBERNETES_VERSION = "v1.34.3+flotilla";
