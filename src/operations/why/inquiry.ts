import type { KubeObject } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { type Event, Events } from "../../api/types/core-v1.ts";
import type { Client, Query } from "../../client/client.ts";
import { listIfAllowed } from "../listing.ts";
import { detailed } from "../wording.ts";

/** One statement in plain words, and the statements that lie behind it. */
export type Finding = { readonly text: string; readonly causes?: readonly Finding[] };

/** Says what is amiss with an object. It gives nothing if all is well, or if the kind is not its concern. */
export type Explainer = (object: KubeObject, inquiry: Inquiry) => readonly Finding[] | Promise<readonly Finding[]>;

export type InquirySettings = {
  readonly client: Client;
  readonly nowMs: number;
  readonly isHub: boolean;
  readonly explainers: readonly Explainer[];
};

const WARNINGS_SHOWN = 3;

/** One question's view of a cluster. Each list is read once, however many explainers want it. */
export class Inquiry {
  readonly client: Client;
  readonly nowMs: number;
  readonly isHub: boolean;
  /** The resources that the user may not read. The answer says so, since it may be incomplete without them. */
  readonly unreadable = new Set<string>();
  readonly #explainers: readonly Explainer[];
  readonly #lists = new Map<string, Promise<readonly KubeObject[]>>();

  constructor({ client, nowMs, isHub, explainers }: InquirySettings) {
    this.client = client;
    this.nowMs = nowMs;
    this.isHub = isHub;
    this.#explainers = explainers;
  }

  async explain(object: KubeObject): Promise<Finding[]> {
    return (await Promise.all(this.#explainers.map((explainer) => explainer(object, this)))).flat();
  }

  /** Empty if the kind is not served or may not be read. */
  async list<T extends KubeObject>(type: ResourceType<T>, query: Query = {}): Promise<T[]> {
    const key = JSON.stringify([type.apiVersion, type.plural, query]);
    const listing = this.#lists.get(key) ?? this.#read(type, query);
    this.#lists.set(key, listing);
    return (await listing).filter((object): object is T => type.is(object));
  }

  /** The latest Warning of each reason about an object, newest first. */
  async warningsAbout(
    { metadata }: KubeObject,
    isWanted: (reason: string) => boolean = () => true,
  ): Promise<Finding[]> {
    const query = { namespace: metadata.namespace, fieldSelector: `involvedObject.uid=${metadata.uid},type=Warning` };
    const timeOf = (event: Event): string =>
      event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? "";
    const events = (await this.list(Events, query)).toSorted((a, b) => timeOf(b).localeCompare(timeOf(a)));
    return events
      .filter(
        ({ reason }, index) => isWanted(reason ?? "") && events.findIndex((each) => each.reason === reason) === index,
      )
      .slice(0, WARNINGS_SHOWN)
      .map(({ reason, message }) => ({ text: detailed("Last warning", reason, message) }));
  }

  async #read(type: ResourceType<KubeObject>, query: Query): Promise<readonly KubeObject[]> {
    const objects = await listIfAllowed(this.client, type, query);
    if (objects === undefined) this.unreadable.add(type.plural);
    return objects ?? [];
  }
}
