import { own } from "../../api/values.ts";

export const OLD_NODE_LABELS: Readonly<Record<string, string>> = {
  "beta.kubernetes.io/arch": 'deprecated since v1.14; use "kubernetes.io/arch" instead',
  "beta.kubernetes.io/os": 'deprecated since v1.14; use "kubernetes.io/os" instead',
  "failure-domain.beta.kubernetes.io/region": 'deprecated since v1.17; use "topology.kubernetes.io/region" instead',
  "failure-domain.beta.kubernetes.io/zone": 'deprecated since v1.17; use "topology.kubernetes.io/zone" instead',
  "beta.kubernetes.io/instance-type": 'deprecated since v1.17; use "node.kubernetes.io/instance-type" instead',
  "node-role.kubernetes.io/master": 'use "node-role.kubernetes.io/control-plane" instead',
};

export function deprecatedLabelWarnings(
  path: string,
  requirements: readonly { readonly key: string }[] = [],
): string[] {
  return requirements.flatMap(({ key }, index) => {
    const advice = own(OLD_NODE_LABELS, key);
    return advice === undefined ? [] : `${path}[${index}].key: ${key} is ${advice}`;
  });
}
