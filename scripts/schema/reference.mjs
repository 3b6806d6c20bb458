// Asks a running Kubernetes API server, through kubectl, what it serves.
import { execFileSync } from "node:child_process";

const MAX_DOCUMENT_BYTES = 64 * 1024 * 1024;
const GROUP_VERSION_PATH = /^(api\/v\d+|apis\/([a-z]+|[a-z.]+\.k8s\.io)\/v\d+)$/;

function fetchJson(kubeconfig, path) {
  const output = execFileSync("kubectl", ["--kubeconfig", kubeconfig, "get", "--raw", path], {
    maxBuffer: MAX_DOCUMENT_BYTES,
  });
  return JSON.parse(output);
}

/** The OpenAPI schemas by name, the OpenAPI paths, and every resource and subresource in discovery. */
export function readReference(kubeconfig) {
  const schemas = {};
  const paths = {};
  const resources = [];
  for (const root of ["api", "apis"]) {
    Object.assign(schemas, fetchJson(kubeconfig, `/openapi/v3/${root}`).components.schemas);
  }
  const groupVersionPaths = Object.keys(fetchJson(kubeconfig, "/openapi/v3").paths);
  for (const path of groupVersionPaths.filter((candidate) => GROUP_VERSION_PATH.test(candidate)).sort()) {
    const document = fetchJson(kubeconfig, `/openapi/v3/${path}`);
    Object.assign(schemas, document.components.schemas);
    Object.assign(paths, document.paths);
    const [version, group = ""] = path.split("/").slice(1).reverse();
    for (const resource of fetchJson(kubeconfig, `/${path}`).resources) resources.push({ group, version, ...resource });
  }
  return { schemas, paths, resources };
}

/** The name of the schema that a property refers to, if it is a reference. */
export function referenceOf(property) {
  const reference = property.$ref ?? property.allOf?.[0]?.$ref;
  return reference?.split("/").at(-1);
}

/** `Pod` for `io.k8s.api.core.v1.Pod`. */
export function shortName(name) {
  return name.split(".").at(-1);
}
