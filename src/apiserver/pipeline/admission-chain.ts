import { qualifiedName } from "../../api/resource-type.ts";
import type { JsonRecord } from "../../api/values.ts";
import { ADMISSION_ORDER, type Admission, type AdmissionPlugin } from "../admission.ts";
import type { Transaction } from "../context.ts";
import type { Resource } from "../resource.ts";

function rankOf({ name }: AdmissionPlugin): number {
  return ADMISSION_ORDER.indexOf(ADMISSION_ORDER.includes(name) ? name : "*");
}

/** Runs the admission plugins in order, one phase at a time. */
export class AdmissionChain {
  #plugins: readonly AdmissionPlugin[] = [];
  #byResource = new WeakMap<Resource, readonly AdmissionPlugin[]>();

  add(plugins: readonly AdmissionPlugin[]): void {
    this.#plugins = [...this.#plugins, ...plugins].sort((a, b) => rankOf(a) - rankOf(b));
    this.#byResource = new WeakMap();
  }

  /** Each plugin sees the object as the one before left it. */
  async mutate(admission: Admission, stopAt?: AdmissionPlugin): Promise<JsonRecord | undefined> {
    let current = admission;
    for (const plugin of this.#pluginsFor(admission.resource)) {
      if (plugin === stopAt) break;
      const result = plugin.mutate?.(current, (object) => this.mutate({ ...admission, object }, plugin));
      const object = result instanceof Promise ? await result : result;
      if (object !== undefined && object !== current.object) current = { ...current, object };
    }
    return current.object;
  }

  async validate(admission: Admission): Promise<void> {
    for (const plugin of this.#pluginsFor(admission.resource)) {
      const result = plugin.validate?.(admission);
      if (result instanceof Promise) await result;
    }
  }

  commit(admission: Admission, transaction: Transaction): void {
    for (const plugin of this.#pluginsFor(admission.resource)) plugin.commit?.(admission, transaction);
  }

  #pluginsFor(resource: Resource): readonly AdmissionPlugin[] {
    const known = this.#byResource.get(resource);
    if (known) return known;
    const name = qualifiedName(resource.type);
    const plugins = this.#plugins.filter(({ resources }) => resources?.includes(name) ?? true);
    this.#byResource.set(resource, plugins);
    return plugins;
  }
}
