import type { Secret } from "../../api/types/core-v1.ts";
import { isRecord, type JsonRecord, own } from "../../api/values.ts";
import type { RegistryLogin } from "../runtimes/runtime.ts";

const REGISTRY = String.raw`(?:[a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\])(?::\d+)?`;
const PATH_PART = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
const TAG = String.raw`\w[\w.-]{0,127}`;
const DIGEST = String.raw`[A-Za-z][\w+.-]*:[0-9a-fA-F]{32,}`;
const IMAGE_NAME = new RegExp(`^(?:${REGISTRY}/)?${PATH_PART}(?:/${PATH_PART})*(?::${TAG})?(?:@${DIGEST})?$`);
const LONGEST_IMAGE_NAME = 512;
const DEFAULT_REGISTRY = "docker.io";

export function isImageName(text: string): boolean {
  return text.length <= LONGEST_IMAGE_NAME && IMAGE_NAME.test(text);
}

/** For static pods, which no API server has filled in. */
export function defaultPullPolicy(image: string): string {
  const lastPart = image.slice(image.lastIndexOf("/") + 1);
  return lastPart.includes(":") && !lastPart.endsWith(":latest") ? "IfNotPresent" : "Always";
}

type Place = { readonly registry: string; readonly path: string };

function placeOfImage(image: string): Place {
  const [first = "", ...rest] = image.split("/");
  const namesRegistry = rest.length > 0 && (/[.:]/.test(first) || first === "localhost");
  return namesRegistry ? placeOfKey(image) : { registry: DEFAULT_REGISTRY, path: image };
}

/** Keys are written in many ways, such as `https://index.docker.io/v1/` or `*.example.com:5000/team`. */
function placeOfKey(key: string): Place {
  const [registry = "", ...rest] = key.replace(/^https?:\/\//, "").split("/");
  const path = rest.join("/").replace(/^v[12](\/|$)/, "");
  return { registry: registry === "index.docker.io" ? DEFAULT_REGISTRY : registry, path };
}

/** A `*` stands for one part of the host name. The port must be the same. */
function covers(key: Place, image: Place): boolean {
  const [wanted = [], actual = []] = [key, image].map(({ registry }) => registry.split(/\.|(?=:)/));
  const matches = (part: string, index: number): boolean =>
    part === actual[index] || (part === "*" && !actual[index]?.startsWith(":"));
  return wanted.length === actual.length && wanted.every(matches) && image.path.startsWith(key.path);
}

/** The logins in these pull secrets that are meant for the image, the most specific first. */
export function loginsFor(image: string, secrets: readonly Secret[]): RegistryLogin[] {
  const place = placeOfImage(image);
  return secrets
    .flatMap((secret) => Object.entries(entriesOf(secret)))
    .filter(([key]) => covers(placeOfKey(key), place))
    .sort(([a], [b]) => placeOfKey(b).path.length - placeOfKey(a).path.length)
    .flatMap(([, entry]) => (isRecord(entry) ? loginOf(entry) : []));
}

function entriesOf({ data, metadata }: Secret): JsonRecord {
  const modern = own(data, ".dockerconfigjson");
  const encoded = modern ?? own(data, ".dockercfg");
  if (encoded === undefined) return {};
  let config: unknown;
  try {
    config = JSON.parse(Buffer.from(encoded, "base64").toString());
  } catch {
    // The parser's own message would quote the secret.
    throw new Error(`the image pull secret "${metadata.name}" does not hold valid JSON`);
  }
  const entries = modern !== undefined && isRecord(config) ? config.auths : config;
  return isRecord(entries) ? entries : {};
}

function loginOf(entry: JsonRecord): RegistryLogin {
  const text = (field: string): string | undefined => {
    const value = entry[field];
    return typeof value === "string" && value !== "" ? value : undefined;
  };
  const [, username, password] = /^([^:]*):(.*)$/s.exec(Buffer.from(text("auth") ?? "", "base64").toString()) ?? [];
  return {
    username: username ?? text("username"),
    password: password ?? text("password"),
    identityToken: text("identitytoken"),
    registryToken: text("registrytoken"),
  };
}
