// Extracts the standard roles and bindings from a running Kubernetes API server.
//
//   node scripts/standard-roles.mjs KUBECONFIG
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";

const OUTPUT = new URL("../src/apiserver/security/rbac/generated/standard-roles.json", import.meta.url);
const MARK = "kubernetes.io/bootstrapping";

const [kubeconfig] = process.argv.slice(2);
if (kubeconfig === undefined) {
  console.error("usage: node scripts/standard-roles.mjs KUBECONFIG");
  process.exit(2);
}

function listStandard(resource) {
  const selection = ["--all-namespaces", "--selector", `${MARK}=rbac-defaults`];
  return JSON.parse(execFileSync("kubectl", ["--kubeconfig", kubeconfig, "get", resource, ...selection, "-o", "json"]))
    .items;
}

/** Leaves out what they all share, which the server adds back, and the rules that aggregation fills in. */
function compact({ metadata, rules, aggregationRule, roleRef, subjects }) {
  const { [MARK]: _, ...labels } = metadata.labels;
  return {
    metadata: {
      name: metadata.name,
      namespace: metadata.namespace,
      labels: Object.keys(labels).length > 0 ? labels : undefined,
    },
    aggregationRule,
    rules: aggregationRule ? undefined : rules,
    roleRef,
    subjects,
  };
}

const sections = ["clusterRoles", "clusterRoleBindings", "roles", "roleBindings"].map((name) => {
  const lines = listStandard(name.toLowerCase()).map((object) => JSON.stringify(compact(object)));
  return `"${name}": [\n${lines.join(",\n")}\n]`;
});
writeFileSync(OUTPUT, `{\n${sections.join(",\n")}\n}\n`);
