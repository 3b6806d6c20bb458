import type { KubeObject } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import type { ClusterSource, Followed } from "./cluster-source.ts";

export type ReferenceReader = Pick<References, "get">;

/** The ConfigMaps and Secrets of one pod. Asking for one, even one that is missing, subscribes to its changes. */
export class References {
  readonly #source: ClusterSource;
  readonly #namespace: string;
  readonly #onChange: () => void;
  readonly #followed = new Map<string, Followed<KubeObject>>();
  #isReleased = false;

  constructor(source: ClusterSource, namespace: string, onChange: () => void) {
    this.#source = source;
    this.#namespace = namespace;
    this.#onChange = onChange;
  }

  async get<T extends KubeObject>(type: ResourceType<T>, name: string): Promise<T | undefined> {
    if (this.#isReleased) throw new Error("the pod has stopped");
    const key = `${type.plural}/${name}`;
    const followed =
      this.#followed.get(key) ?? this.#source.follow(type, { namespace: this.#namespace, name }, this.#onChange);
    this.#followed.set(key, followed);
    const object = await followed.current();
    return type.is(object) ? object : undefined;
  }

  release(): void {
    this.#isReleased = true;
    for (const followed of this.#followed.values()) followed.release();
    this.#followed.clear();
  }
}
