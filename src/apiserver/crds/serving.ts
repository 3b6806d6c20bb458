import { qualifiedName } from "../../api/resource-type.ts";
import type { CustomResourceDefinition } from "../../api/types/apiextensions-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { isConditionTrue } from "../../rules/conditions.ts";
import type { ServerContext } from "../context.ts";
import { collectionOf } from "../registry.ts";
import type { Resource } from "../resource.ts";
import { WebhookCaller } from "../webhooks/caller.ts";
import type { Checks } from "./checks.ts";
import { customResource } from "./custom-resource.ts";
import { webhookConverter } from "./webhook-converter.ts";

/** Keeps the registry in step with the stored definitions. Make it once all built-in kinds are registered. */
export class Serving {
  readonly #server: ServerContext;
  readonly #checks: () => Checks;
  readonly #caller: WebhookCaller;
  readonly #builtins: ReadonlySet<string>;
  readonly #resources = new Map<string, readonly Resource[]>();

  constructor(server: ServerContext, checks: () => Checks) {
    this.#server = server;
    this.#checks = checks;
    this.#caller = new WebhookCaller(server);
    this.#builtins = new Set(server.registry.all().flatMap((each) => [collectionOf(each), qualifiedName(each.type)]));
  }

  /** A definition with a built-in resource's name is stored, but never takes over that resource or its objects. */
  isShadowed(name: string): boolean {
    return this.#builtins.has(name);
  }

  resourcesOf(name: string): readonly Resource[] {
    return this.#resources.get(name) ?? [];
  }

  follow(current: CustomResourceDefinition | undefined, previous: CustomResourceDefinition | undefined): void {
    const name = (current ?? previous)?.metadata.name;
    // Replacing a resource ends its watches, so it is done only when what is served has changed.
    if (name === undefined || this.isShadowed(name) || deepEqual(servedPartOf(current), servedPartOf(previous))) return;
    const { registry } = this.#server;
    const resources = this.#build(current);
    for (const { type } of this.resourcesOf(name)) {
      if (!resources.some((kept) => kept.type.version === type.version)) registry.remove(type);
    }
    for (const resource of resources) registry.add(resource);
    if (resources.length > 0) this.#resources.set(name, resources);
    else this.#resources.delete(name);
  }

  #build(definition: CustomResourceDefinition | undefined): Resource[] {
    const { spec, names } = servedPartOf(definition);
    if (spec === undefined || names === undefined) return [];
    const webhook = spec.conversion?.webhook;
    const converter = webhook?.clientConfig && webhookConverter(this.#server, this.#caller, webhook);
    const served = { spec, names, checks: this.#checks, converter };
    return spec.versions.filter((version) => version.served).map((version) => customResource(served, version));
  }
}

type ServedPart = {
  readonly spec?: CustomResourceDefinition["spec"];
  readonly names?: CustomResourceDefinition["spec"]["names"];
};

function servedPartOf(definition: CustomResourceDefinition | undefined): ServedPart {
  if (definition === undefined || !isConditionTrue(definition.status?.conditions, "Established")) return {};
  const { spec, status } = definition;
  // The plural names the objects' place in the store, so no write to the status may redirect it.
  return { spec, names: status?.acceptedNames && { ...status.acceptedNames, plural: spec.names.plural } };
}
