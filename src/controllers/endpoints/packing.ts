import type { Labels } from "../../api/labels.ts";
import { controllerOf, controllerReference, isBeingDeleted, type KubeObject, keyOfRef } from "../../api/object.ts";
import { type Endpoint, type EndpointPort, type EndpointSlice, EndpointSlices } from "../../api/types/discovery-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { type Action, create, remove, together, update } from "../../reconcile/actions.ts";
import type { Triggers } from "../../reconcile/controller.ts";
import type { Indexer } from "../../reconcile/indexes.ts";

const SERVICE_NAME_LABEL = "kubernetes.io/service-name";
const MANAGED_BY_LABEL = "endpointslice.kubernetes.io/managed-by";

/** All the endpoints of one slice have the same address type and ports. */
export type Content = Pick<EndpointSlice, "addressType" | "ports"> & { readonly endpoints: readonly Endpoint[] };

export type Wanted = {
  readonly owner: KubeObject;
  readonly manager: string;
  readonly labels: Labels | undefined;
  /** Undefined leaves a slice's annotations alone. */
  readonly annotations?: Labels;
  /** In pieces of any size. One with no endpoints asks for an empty slice. */
  readonly contents: readonly Content[];
  readonly maxPerSlice: number;
};

/** A slice as it is to be. Without `existing` it is a new one. */
type Bin = Content & { readonly existing?: EndpointSlice; endpoints: Endpoint[]; isChanged: boolean };
type Group = { readonly shape: Content; readonly endpoints: Map<string, Endpoint>; readonly slices: EndpointSlice[] };

export function portKey({ name, protocol, port, appProtocol }: EndpointPort): string {
  return [name, protocol, port, appProtocol].join(" ");
}

function shapeKey({ addressType, ports }: Pick<EndpointSlice, "addressType" | "ports">): string {
  return [addressType, ...(ports ?? []).map(portKey).sort()].join();
}

function identityOf({ addresses, targetRef }: Endpoint): string {
  return `${addresses[0]} ${targetRef?.name}`;
}

/** Every write goes to every node, so this finds few writes rather than full slices. */
export function planSlices(wanted: Wanted, existing: readonly EndpointSlice[]): Action[] {
  const groups = new Map<string, Group>();
  for (const content of wanted.contents) {
    const key = shapeKey(content);
    const group: Group = groups.get(key) ?? { shape: content, endpoints: new Map(), slices: [] };
    for (const endpoint of content.endpoints) group.endpoints.set(identityOf(endpoint), endpoint);
    groups.set(key, group);
  }
  const isOwn = (slice: EndpointSlice): boolean => controllerOf(slice)?.uid === wanted.owner.metadata.uid;
  const live = existing.filter((slice) => !isBeingDeleted(slice));
  for (const slice of live.filter(isOwn)) groups.get(shapeKey(slice))?.slices.push(slice);

  const bins = [...groups.values()].flatMap((group) => pack(group, wanted.maxPerSlice));
  const spare = new Set(live.filter((slice) => !bins.some((bin) => bin.existing === slice)));
  const writes = bins.flatMap((bin) => {
    // Rewriting a slice that is no longer needed is one write instead of two.
    const slice = bin.existing ?? [...spare].find((each) => isOwn(each) && each.addressType === bin.addressType);
    if (slice) spare.delete(slice);
    return write(bin, slice, wanted);
  });
  const actions = [...writes, ...[...spare].map((slice) => remove(EndpointSlices, slice))];
  return actions.length > 0 ? [together(actions)] : [];
}

function pack({ shape, endpoints, slices }: Group, maxPerSlice: number): Bin[] {
  if (endpoints.size === 0) {
    const [existing] = slices;
    return [{ ...shape, existing, endpoints: [], isChanged: Boolean(existing?.endpoints?.length) }];
  }
  const unplaced = new Map(endpoints);
  const bins = slices.map((existing): Bin => {
    const before = existing.endpoints ?? [];
    const kept = before.flatMap((endpoint) => {
      const current = unplaced.get(identityOf(endpoint));
      unplaced.delete(identityOf(endpoint));
      return current ? [current] : [];
    });
    return { ...shape, existing, endpoints: kept, isChanged: !deepEqual(kept, before) };
  });

  // Newcomers go first into slices that must be written anyway, then into one that takes them all, then into new ones.
  const newcomers = [...unplaced.values()];
  const roomIn = (bin: Bin): number => maxPerSlice - bin.endpoints.length;
  const fill = (bin: Bin): void => {
    bin.endpoints.push(...newcomers.splice(0, roomIn(bin)));
    bin.isChanged = true;
  };
  for (const bin of bins.filter(({ isChanged }) => isChanged)) fill(bin);
  while (newcomers.length > 0) {
    const [snuggest] = bins.filter((bin) => roomIn(bin) >= newcomers.length).sort((a, b) => roomIn(a) - roomIn(b));
    const bin = snuggest ?? { ...shape, endpoints: [], isChanged: true };
    if (snuggest === undefined) bins.push(bin);
    fill(bin);
  }
  return bins.filter((bin) => bin.endpoints.length > 0);
}

function write(bin: Bin, slice: EndpointSlice | undefined, wanted: Wanted): Action[] {
  const { name, namespace } = wanted.owner.metadata;
  const labels = { ...wanted.labels, [SERVICE_NAME_LABEL]: name, [MANAGED_BY_LABEL]: wanted.manager };
  const annotations = wanted.annotations ?? slice?.metadata.annotations;
  const content = {
    addressType: bin.addressType,
    ports: bin.ports,
    endpoints: bin.endpoints.length > 0 ? bin.endpoints : null,
  };
  if (slice === undefined) {
    const ownerReferences = [controllerReference(wanted.owner)];
    const metadata = { generateName: `${name}-`, namespace, labels, annotations, ownerReferences };
    return [create(EndpointSlices, { metadata, ...content })];
  }
  const { metadata } = slice;
  const isDescribed = deepEqual(labels, metadata.labels) && deepEqual(annotations ?? {}, metadata.annotations ?? {});
  if (slice === bin.existing && !bin.isChanged && isDescribed) return [];
  return [update(EndpointSlices, { ...slice, metadata: { ...metadata, labels, annotations }, ...content })];
}

const byService: Indexer<EndpointSlice> = ({ metadata: { namespace, labels } }) => {
  const name = labels?.[SERVICE_NAME_LABEL];
  return name ? [keyOfRef({ namespace, name })] : [];
};

/** Wakes a Service's key when one of this manager's slices for it changes. Returns a way to find those slices. */
export function watchSlices(on: Triggers, manager: string): (serviceKey: string) => EndpointSlice[] {
  const isManaged = (slice: EndpointSlice | undefined): slice is EndpointSlice =>
    slice?.metadata.labels?.[MANAGED_BY_LABEL] === manager;
  const slices = on.related(EndpointSlices, (...versions) => versions.filter(isManaged).flatMap(byService));
  return (serviceKey) => slices.index(byService).get(serviceKey).filter(isManaged);
}
