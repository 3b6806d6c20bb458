import { valueAt } from "../../api/values.ts";
import { messageOf, UserError } from "../../environment/errors.ts";
import type { EtcdChoice } from "../choice.ts";
import { FORMAT_VERSION } from "../data-directory.ts";
import type { EtcdMembers } from "./members.ts";
import { Txn } from "./protocol.ts";

/** Where one cluster's keys are. */
export type Layout = {
  /** Holds a `Marker`. */
  readonly marker: string;
  /** Covers `head` and `objects`. */
  readonly data: string;
  /** Written by every commit, so its revision is the cluster's, whatever else shares the etcd. */
  readonly head: string;
  /** Followed by a record's name. */
  readonly objects: string;
};

export type Marker = {
  readonly format: number;
  /** Added to etcd's revisions to give resourceVersions, so that they keep rising across a restore. */
  readonly revisionOffset: number;
  readonly isRestoring?: boolean;
};

export function layoutOf({ prefix }: EtcdChoice): Layout {
  return {
    marker: `${prefix}/format`,
    data: `${prefix}/data/`,
    head: `${prefix}/data/head`,
    objects: `${prefix}/data/objects/`,
  };
}

export function etcdError({ endpoints, prefix }: EtcdChoice, why: string, cause?: unknown): UserError {
  return new UserError(`Cannot open ${prefix} in the etcd at ${endpoints.join(", ")}: ${why}.`, { cause });
}

function parseMarker(choice: EtcdChoice, text: string): Marker {
  const stored: unknown = /^\{"format":\d+,.*\}$/.test(text) ? JSON.parse(text) : undefined;
  const format = valueAt(stored, ["format"]);
  if (typeof format !== "number") throw etcdError(choice, "another program uses it. Add another prefix to --store");
  if (format > FORMAT_VERSION) {
    throw etcdError(
      choice,
      `it has format ${format}, and this Flotilla reads up to ${FORMAT_VERSION}. Upgrade Flotilla`,
    );
  }
  const revisionOffset = Number(valueAt(stored, ["revisionOffset"]));
  return { format, revisionOffset, isRestoring: valueAt(stored, ["isRestoring"]) === true };
}

/** The marker and the revision at which it was written, or undefined if no cluster has used this prefix. */
export async function readMarker(
  members: EtcdMembers,
  choice: EtcdChoice,
): Promise<(Marker & { readonly modRevision: number }) | undefined> {
  const { kvs } = await members.range({ key: layoutOf(choice).marker }).catch((cause: unknown) => {
    throw etcdError(
      choice,
      `${messageOf(cause).replace(/\.\s*Resolution note.*/, "")}. Start etcd, or check --store and the --etcd flags`,
      cause,
    );
  });
  const [kv] = kvs;
  return kv && { ...parseMarker(choice, kv.value.toString()), modRevision: kv.modRevision };
}

/** Resolves with the revision of the write, or undefined if the marker was no longer at `modRevision`. */
export async function writeMarker(
  members: EtcdMembers,
  layout: Layout,
  marker: Marker,
  modRevision: number,
): Promise<number | undefined> {
  const { header, succeeded } = await members.write(Txn, {
    compare: [{ target: "mod", key: layout.marker, modRevision }],
    success: [
      { put: { key: layout.marker, value: Buffer.from(JSON.stringify(marker)) } },
      { put: { key: layout.head } },
    ],
  });
  return succeeded ? header.revision : undefined;
}
