import { joinHostPort } from "../../api/ip.ts";
import {
  ConfigMaps,
  type Container,
  type EnvFromSource,
  type EnvVarSource,
  Secrets,
  type Service,
} from "../../api/types/core-v1.ts";
import type { ReferenceReader } from "../sources/references.ts";
import { fieldValue, resourceValue, type Self } from "./downward.ts";
import { expand } from "./expand.ts";

type Kind = "ConfigMap" | "Secret";
type Reference = { readonly name?: string; readonly optional?: boolean };

export type EnvironmentSources = {
  readonly self: Self;
  readonly references: ReferenceReader;
  /** Those that get variables of their own. */
  readonly services: readonly Service[];
};

/** A container's variables. `env` overrides `envFrom`, and both override the links to Services. */
export async function environmentOf(container: Container, sources: EnvironmentSources): Promise<Map<string, string>> {
  const variables = new Map(sources.services.flatMap(serviceLinksOf));
  for (const source of container.envFrom ?? []) {
    for (const [key, value] of await importedBy(source, sources)) variables.set((source.prefix ?? "") + key, value);
  }
  for (const { name, value, valueFrom } of container.env ?? []) {
    const resolved = valueFrom ? await lookUp(valueFrom, container, sources) : expand(value ?? "", variables);
    if (resolved !== undefined) variables.set(name, resolved);
  }
  // No process can be given such a value, and a runtime's own refusal would quote it in the pod's status.
  const unusable = [...variables].find(([, value]) => value.includes("\0"));
  if (unusable) throw new Error(`the value of the variable ${unusable[0]} holds a NUL byte`);
  return variables;
}

async function importedBy(source: EnvFromSource, sources: EnvironmentSources): Promise<Map<string, string>> {
  if (source.configMapRef) return dataOf("ConfigMap", source.configMapRef, sources);
  return source.secretRef ? dataOf("Secret", source.secretRef, sources) : new Map();
}

async function lookUp(from: EnvVarSource, asker: Container, sources: EnvironmentSources): Promise<string | undefined> {
  const { fieldRef, resourceFieldRef, configMapKeyRef, secretKeyRef } = from;
  if (fieldRef) return fieldValue(fieldRef.fieldPath, sources.self);
  if (resourceFieldRef) return resourceValue(resourceFieldRef, sources.self, asker);
  const selector = configMapKeyRef ?? secretKeyRef;
  if (selector === undefined) throw new Error("variables from files (fileKeyRef) are not supported");
  const kind = configMapKeyRef ? "ConfigMap" : "Secret";
  const value = (await dataOf(kind, selector, sources)).get(selector.key);
  if (value !== undefined || selector.optional) return value;
  throw new Error(
    `couldn't find key ${selector.key} in ${kind} ${sources.self.pod.metadata.namespace}/${selector.name}`,
  );
}

async function dataOf(
  kind: Kind,
  { name = "", optional }: Reference,
  { references }: EnvironmentSources,
): Promise<Map<string, string>> {
  const object = kind === "Secret" ? await references.get(Secrets, name) : await references.get(ConfigMaps, name);
  if (object === undefined && !optional) throw new Error(`${kind.toLowerCase()} "${name}" not found`);
  const decode = (value: string): string => (kind === "Secret" ? Buffer.from(value, "base64").toString() : value);
  return new Map(Object.entries(object?.data ?? {}).map(([key, value]) => [key, decode(value)]));
}

/** `WEB_SERVICE_HOST` and the like, and the forms that Docker's links had. */
function serviceLinksOf({ metadata, spec }: Service): [string, string][] {
  const { clusterIP, ports = [] } = spec;
  const [first] = ports;
  if (!clusterIP || clusterIP === "None" || first === undefined) return [];
  const variable = (name: string): string => name.toUpperCase().replaceAll("-", "_");
  const prefix = variable(metadata.name);
  const links: [string, string][] = [
    [`${prefix}_SERVICE_HOST`, clusterIP],
    [`${prefix}_SERVICE_PORT`, String(first.port)],
  ];
  for (const servicePort of ports) {
    const { name, port, protocol = "TCP" } = servicePort;
    const url = `${protocol.toLowerCase()}://${joinHostPort(clusterIP, port)}`;
    const portPrefix = `${prefix}_PORT_${port}_${protocol}`;
    if (name) links.push([`${prefix}_SERVICE_PORT_${variable(name)}`, String(port)]);
    if (servicePort === first) links.push([`${prefix}_PORT`, url]);
    links.push(
      [portPrefix, url],
      [`${portPrefix}_PROTO`, protocol.toLowerCase()],
      [`${portPrefix}_PORT`, String(port)],
      [`${portPrefix}_ADDR`, clusterIP],
    );
  }
  return links;
}
