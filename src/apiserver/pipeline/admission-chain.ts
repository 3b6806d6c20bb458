import { qualifiedName } from "../../api/resource-type.ts";
import type { JsonRecord } from "../../api/values.ts";
import { ADMISSION_ORDER, type Admission, type AdmissionPlugin, withObject } from "../admission.ts";
import type { Transaction } from "../context.ts";
import type { Resource } from "../resource.ts";

type Phases = Readonly<Record<"mutating" | "validating" | "committing", readonly AdmissionPlugin[]>>;

function rankOf({ name }: AdmissionPlugin): number {
  return ADMISSION_ORDER.indexOf(ADMISSION_ORDER.includes(name) ? name : "*");
}

/** Runs the admission plugins in order, one phase at a time. */
export class AdmissionChain {
  #plugins: readonly AdmissionPlugin[] = [];
  #byResource = new WeakMap<Resource, Phases>();

  add(plugins: readonly AdmissionPlugin[]): void {
    this.#plugins = [...this.#plugins, ...plugins].sort((a, b) => rankOf(a) - rankOf(b));
    this.#byResource = new WeakMap();
  }

  /** Each plugin sees the object as the one before left it. */
  async mutate(admission: Admission, stopAt?: AdmissionPlugin): Promise<JsonRecord | undefined> {
    let current = admission;
    for (const plugin of this.#phasesFor(admission.resource).mutating) {
      if (plugin === stopAt) break;
      const result = plugin.mutate?.(current, (object) => this.mutate(withObject(admission, object), plugin));
      const object = result instanceof Promise ? await result : result;
      if (object !== undefined && object !== current.object) current = withObject(current, object);
    }
    return current.object;
  }

  async validate(admission: Admission): Promise<void> {
    for (const plugin of this.#phasesFor(admission.resource).validating) {
      const result = plugin.validate?.(admission);
      if (result instanceof Promise) await result;
    }
  }

  commit(admission: Admission, transaction: Transaction): void {
    for (const plugin of this.#phasesFor(admission.resource).committing) plugin.commit?.(admission, transaction);
  }

  #phasesFor(resource: Resource): Phases {
    const known = this.#byResource.get(resource);
    if (known) return known;
    const name = qualifiedName(resource.type);
    const plugins = this.#plugins.filter(({ resources }) => resources?.includes(name) ?? true);
    const phases = {
      mutating: plugins.filter(({ mutate }) => mutate),
      validating: plugins.filter(({ validate }) => validate),
      committing: plugins.filter(({ commit }) => commit),
    };
    this.#byResource.set(resource, phases);
    return phases;
  }
}
