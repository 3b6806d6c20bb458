import { X509Certificate } from "node:crypto";
import { disallowed, duplicate, type FieldError, invalid, required } from "../../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems } from "../../../api/names.ts";
import type {
  CertificateSigningRequest,
  CertificateSigningRequestCondition as Condition,
} from "../../../api/types/certificates-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { messageOf } from "../../../environment/errors.ts";
import { pemBlocks } from "../../../pki/pem.ts";
import { parseCertificateRequest } from "../../../pki/request.ts";
import { EXTENDED_USAGE_IDS, KEY_USAGE_BITS } from "../../../pki/usages.ts";
import {
  disallowedIf,
  duplicates,
  each,
  type FieldErrors,
  invalidIf,
  isRepeat,
  oneOf,
  present,
  requiredOneOf,
  VALID,
} from "../../kinds/validation/fields.ts";
import { atMostBytes } from "../../kinds/validation/metadata.ts";

const SHORTEST_SECONDS = 600;
const MAX_DOMAIN_BYTES = 253;
/** Room for a domain, a namespace and an object's name. */
const MAX_SIGNER_BYTES = 571;
const CONDITIONS = "status.conditions";
const VERDICTS = ["Approved", "Denied"];
/** Once there, these conditions are true for ever. */
const FINAL_CONDITIONS = [...VERDICTS, "Failed"];

export function validateSpec({ spec }: CertificateSigningRequest): FieldErrors {
  const parsed = parseCertificateRequest(spec.request);
  const knownUsages = [...KEY_USAGE_BITS.keys(), ...EXTENDED_USAGE_IDS.keys()].sort();
  const seconds = spec.expirationSeconds;
  const tooShort = `may not specify a duration less than ${SHORTEST_SECONDS} seconds (10 minutes)`;
  return [
    ...("problem" in parsed ? [invalid("spec.request", spec.request, parsed.problem)] : []),
    ...present("spec.usages", spec.usages),
    ...each("spec.usages", spec.usages, (path, usage) => oneOf(path, usage, knownUsages)),
    ...duplicates("spec.usages", spec.usages, (usage) => usage),
    ...validateSignerName("spec.signerName", spec.signerName),
    ...invalidIf(seconds !== undefined && seconds < SHORTEST_SECONDS, "spec.expirationSeconds", seconds, tooShort),
  ];
}

function validateSignerName(path: string, signerName: string): FieldErrors {
  if (!signerName) return [required(path)];
  if (signerName === "kubernetes.io/legacy-unknown") {
    return [invalid(path, signerName, "the legacy signerName is not allowed via this API version")];
  }
  const [domain = "", name, ...rest] = signerName.split("/");
  if (name === undefined || rest.length > 0) {
    return [
      invalid(path, signerName, "must be a fully qualified domain and path of the form 'example.com/signer-name'"),
    ];
  }
  const firstBadLabel = (text: string, problemsOf: (label: string) => string[]): FieldError[] => {
    const label = text.split(".").find((candidate) => problemsOf(candidate).length > 0);
    if (label === undefined) return [];
    return problemsOf(label).map((problem) => invalid(path, text, `validating label "${label}": ${problem}`));
  };
  return [
    ...atMostBytes(path, domain, MAX_DOMAIN_BYTES),
    ...firstBadLabel(domain, dnsLabelProblems),
    ...invalidIf(
      !domain.includes("."),
      path,
      domain,
      "should be a domain with at least two segments separated by dots",
    ),
    ...firstBadLabel(name, dnsSubdomainProblems),
    ...atMostBytes(path, signerName, MAX_SIGNER_BYTES),
  ];
}

/** Only a write to `approval` may approve or deny, and only one to `status` may bring the certificate. */
export function validateStatus(
  { status }: CertificateSigningRequest,
  previous: CertificateSigningRequest | undefined,
  route: "approval" | "status",
): FieldErrors {
  const [conditions, before] = [status?.conditions ?? [], previous?.status?.conditions ?? []];
  const isNewCertificate = status?.certificate !== previous?.status?.certificate;
  const isReplaced = isNewCertificate && Boolean(previous?.status?.certificate);
  return [
    ...validateConditions(conditions),
    ...(isNewCertificate && status?.certificate ? validateChain(status.certificate) : VALID),
    ...FINAL_CONDITIONS.flatMap((type) => {
      const [now, then] = [conditions, before].map((list) => list.find((condition) => condition.type === type));
      const refuse = (what: string): FieldErrors => [
        disallowed(CONDITIONS, `updates may not ${what} a condition of type "${type}"`),
      ];
      if (then && !now) return refuse("remove");
      if (route === "approval" || !VERDICTS.includes(type) || deepEqual(now, then)) return VALID;
      return refuse(then ? "modify" : "add");
    }),
    ...disallowedIf(isReplaced, "status.certificate", "updates may not modify existing certificate content"),
  ];
}

function validateConditions(conditions: readonly Condition[]): FieldErrors {
  const seen = new Set<string>();
  return each(CONDITIONS, conditions, (path, { type, status }) => {
    const isDuplicate = isRepeat(seen, type);
    const isContradiction = VERDICTS.includes(type) && VERDICTS.every((verdict) => seen.has(verdict));
    return [
      ...present(`${path}.type`, type),
      ...requiredOneOf(
        `${path}.status`,
        status,
        FINAL_CONDITIONS.includes(type) ? ["True"] : ["False", "True", "Unknown"],
      ),
      ...invalidIf(isContradiction, CONDITIONS, type, "Approved and Denied conditions are mutually exclusive"),
      ...(isDuplicate ? [duplicate(`${path}.type`, type)] : VALID),
    ];
  });
}

function validateChain(base64: string): FieldErrors {
  const refuse = (problem: string): FieldErrors => [invalid("status.certificate", "<certificate data>", problem)];
  const blocks = pemBlocks(Buffer.from(base64, "base64").toString());
  if (blocks.length === 0) return refuse("must contain at least one CERTIFICATE PEM block");
  for (const { label, bytes } of blocks) {
    if (label !== "CERTIFICATE") return refuse(`only CERTIFICATE PEM blocks are allowed, found "${label}"`);
    try {
      new X509Certificate(bytes);
    } catch (error) {
      return refuse(`x509: malformed certificate: ${messageOf(error)}`);
    }
  }
  return VALID;
}
