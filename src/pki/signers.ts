import { NameTag } from "./names.ts";
import type { CertificateRequest } from "./request.ts";

/** The signers that the cluster's own authority stands behind. */
export const SignerName = {
  client: "kubernetes.io/kube-apiserver-client",
  nodeClient: "kubernetes.io/kube-apiserver-client-kubelet",
  nodeServing: "kubernetes.io/kubelet-serving",
} as const;

/** Says why a signer will not sign a request, even an approved one. */
type SignerPolicy = (request: CertificateRequest, usages: readonly string[]) => string | undefined;

export const SIGNER_POLICIES: ReadonlyMap<string, SignerPolicy> = new Map<string, SignerPolicy>([
  [SignerName.client, (_request, usages) => clientProblem(usages)],
  [SignerName.nodeClient, nodeClientProblem],
  [SignerName.nodeServing, nodeServingProblem],
]);

/** Only RSA keys have a use for this, so it is never required. */
const ENCIPHERMENT = "key encipherment";
const SIGNATURE = "digital signature";

function clientProblem(usages: readonly string[]): string | undefined {
  if (!usages.includes("client auth")) return "missing required usage for client certificate: client auth";
  const surplus = usages.find((usage) => !["client auth", SIGNATURE, ENCIPHERMENT].includes(usage));
  return surplus && `invalid usage for client certificate: ${surplus}`;
}

export function nodeClientProblem(request: CertificateRequest, usages: readonly string[]): string | undefined {
  const hasNames = request.alternativeNames.length > 0;
  const namesProblem = hasNames ? "subjectAltNames are not allowed" : undefined;
  return nodeSubjectProblem(request) ?? namesProblem ?? nodeUsagesProblem(usages, "client auth");
}

function nodeServingProblem(request: CertificateRequest, usages: readonly string[]): string | undefined {
  return nodeSubjectProblem(request) ?? servingNamesProblem(request) ?? nodeUsagesProblem(usages, "server auth");
}

function servingNamesProblem({ alternativeNames }: CertificateRequest): string | undefined {
  const hosts = alternativeNames.filter(({ tag }) => tag === NameTag.dns || tag === NameTag.ip);
  if (hosts.length === 0) return "DNS or IP subjectAltName is required";
  return hosts.length < alternativeNames.length ? "email and URI subjectAltNames are not allowed" : undefined;
}

function nodeSubjectProblem({ commonName, organizations }: CertificateRequest): string | undefined {
  if (organizations.length !== 1 || organizations[0] !== "system:nodes")
    return "subject organization is not system:nodes";
  return commonName.startsWith("system:node:") ? undefined : "subject common name does not begin with system:node:";
}

function nodeUsagesProblem(usages: readonly string[], purpose: string): string | undefined {
  const essential = new Set(usages.filter((usage) => usage !== ENCIPHERMENT));
  if (essential.size === 2 && essential.has(purpose) && essential.has(SIGNATURE)) return undefined;
  return `usages did not match [${[purpose, SIGNATURE, ENCIPHERMENT].sort().join(" ")}]`;
}
