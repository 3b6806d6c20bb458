import { createSecureContext } from "node:tls";
import { invalid, required, tooLong } from "../../../api/field-errors.ts";
import { type Secret, Secrets } from "../../../api/types/core-v1.ts";
import { isRecord, own } from "../../../api/values.ts";
import { messageOf } from "../../../environment/errors.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { type FieldErrors, present, requiredIf, unchanged, VALID } from "../validation/fields.ts";
import { bytesOf, countOf, type Entries, MAX_CONTENT_BYTES, validateImmutable, validateKeys } from "./entries.ts";

const ACCOUNT_ANNOTATION = "kubernetes.io/service-account.name";
const TLS = "kubernetes.io/tls";

/** `stringData` is a convenience for writers: it is merged into `data` and never stored. */
function withDefaults(secret: Secret): Secret {
  const { stringData, ...stored } = secret;
  const type = secret.type ?? "Opaque";
  if (stringData === undefined) return secret.type ? secret : { ...secret, type };
  const encoded = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(text).toString("base64")]);
  return { ...stored, data: { ...secret.data, ...Object.fromEntries(encoded) }, type };
}

function isJsonObject(text: string): boolean {
  try {
    const value: unknown = JSON.parse(text);
    return value === null || isRecord(value);
  } catch {
    // The parser's message would quote the secret.
    return false;
  }
}

function validateRegistryConfig(data: Entries, key: string): FieldErrors {
  const encoded = own(data, key);
  if (encoded === undefined) return [required(`data[${key}]`)];
  if (isJsonObject(Buffer.from(encoded, "base64").toString())) return VALID;
  return [invalid(`data[${key}]`, "<secret contents redacted>", "must be a JSON object")];
}

function missingKeys(data: Entries, keys: readonly string[]): FieldErrors {
  return keys.flatMap((key) => requiredIf(own(data, key) === undefined, `data[${key}]`));
}

function validateForType({ type, data, metadata }: Secret): FieldErrors {
  switch (type) {
    case "kubernetes.io/service-account-token":
      return present(`metadata.annotations[${ACCOUNT_ANNOTATION}]`, own(metadata.annotations, ACCOUNT_ANNOTATION));
    case "kubernetes.io/dockercfg":
      return validateRegistryConfig(data, ".dockercfg");
    case "kubernetes.io/dockerconfigjson":
      return validateRegistryConfig(data, ".dockerconfigjson");
    case "kubernetes.io/basic-auth": {
      const missing = missingKeys(data, ["username", "password"]);
      return missing.length === 2 ? missing : VALID;
    }
    case "kubernetes.io/ssh-auth":
      return present("data[ssh-privatekey]", own(data, "ssh-privatekey"));
    case TLS:
      return missingKeys(data, ["tls.crt", "tls.key"]);
    default:
      return VALID;
  }
}

function validate(secret: Secret, previous: Secret | undefined): FieldErrors {
  return [
    ...(previous ? unchanged("type", secret.type, previous.type) : VALID),
    ...validateImmutable(secret, previous, ["data"]),
    ...validateKeys("data", secret.data),
    ...(bytesOf(secret.data, "base64") > MAX_CONTENT_BYTES ? [tooLong("data", MAX_CONTENT_BYTES)] : VALID),
    ...validateForType(secret),
  ];
}

function keyPairWarnings({ type, data }: Secret): string[] {
  if (type !== TLS) return [];
  const decoded = (key: string): string => Buffer.from(own(data, key) ?? "", "base64").toString();
  const [cert, key] = [decoded("tls.crt"), decoded("tls.key")];
  if (!cert.includes("-----BEGIN ")) return ["tls: failed to find any PEM data in certificate input"];
  if (!key.includes("-----BEGIN ")) return ["tls: failed to find any PEM data in key input"];
  try {
    createSecureContext({ cert, key });
    return [];
  } catch (error) {
    return [`tls: the certificate and key cannot be used together: ${messageOf(error)}`];
  }
}

export const secrets: Resource = defineResource<Secret>({
  type: Secrets,
  defaults: withDefaults,
  validate,
  warnings: keyPairWarnings,
  selectable: { type: ({ type }) => type ?? "" },
  columns: [
    nameColumn,
    { name: "Type", description: "What the secret holds, which decides the keys it needs.", cell: ({ type }) => type },
    { name: "Data", description: "The number of keys.", cell: ({ data }) => countOf(data) },
    ageColumn,
  ],
});
