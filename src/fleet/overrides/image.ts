import type { ImageOverrider, OverrideOperator } from "../../api/fleet/policy.ts";

/** `registry/repository:tag@digest`. A part that is absent is empty. */
type Image = { readonly registry: string; readonly repository: string; readonly tag: string; readonly digest: string };

/** The first segment names a registry only if it could not be part of a repository's name. */
const REGISTRY = /[.:]|^localhost$/;

function cut(text: string, index: number): [string, string] {
  return index === -1 ? [text, ""] : [text.slice(0, index), text.slice(index + 1)];
}

function parseImage(text: string): Image {
  const [reference, digest] = cut(text, text.indexOf("@"));
  const [head, tail] = cut(reference, reference.indexOf("/"));
  const hasRegistry = tail !== "" && REGISTRY.test(head);
  const path = hasRegistry ? tail : reference;
  const [repository, tag] = cut(path, path.lastIndexOf(":"));
  return { registry: hasRegistry ? head : "", repository, tag, digest };
}

function formatImage({ registry, repository, tag, digest }: Image): string {
  return `${registry && `${registry}/`}${repository}${tag && `:${tag}`}${digest && `@${digest}`}`;
}

function edited(part: string, operator: OverrideOperator, value: string): string {
  if (operator === "remove") return "";
  return operator === "add" ? part + value : value;
}

/** A digest would outrank the new tag, so changing the one drops the other. */
function withVersion(image: Image, operator: OverrideOperator, value: string): Image {
  const version = edited(image.tag || image.digest, operator, value);
  const [tag, digest] = cut(version, version.indexOf("@"));
  return tag.includes(":") ? { ...image, tag: "", digest: tag } : { ...image, tag, digest };
}

export function overrideImage(text: string, { component, operator, value = "" }: ImageOverrider): string {
  const image = parseImage(text);
  if (component === "Tag") return formatImage(withVersion(image, operator, value));
  const part = component === "Registry" ? "registry" : "repository";
  return formatImage({ ...image, [part]: edited(image[part], operator, value) });
}
