/** Servers that share a store tell each other where they are, in records that the API does not serve. */
import type { KubeObject } from "../../../api/object.ts";
import { resourceType } from "../../../api/resource-type.ts";
import { sleep } from "../../../environment/clock.ts";
import { messageOf } from "../../../environment/errors.ts";
import type { ServerContext } from "../../context.ts";
import type { Standing } from "../standing.ts";

/** `beat` only has to change. Whether it has is judged by each reader's own clock. */
type Presence = KubeObject & { readonly address: string; readonly port: number; readonly beat: string };

const Servers = resourceType<Presence>({
  group: "flotilla.dev",
  version: "v1",
  kind: "Server",
  plural: "servers",
  namespaced: false,
});

const BEAT_MS = 5000;
/** Counted in a reader's own successful beats, so one that was frozen or cut off does not take the others for dead. */
const MOST_MISSED_BEATS = 3;

export type ApiEndpoints = { readonly addresses: readonly [string, ...string[]]; readonly port: number };

/** A Service has one target port. Where the servers' ports differ, as on one machine, the lowest is chosen. */
export function apiEndpoints({ reader, settings: { advertised } }: ServerContext): ApiEndpoints {
  const servers = reader.list(Servers);
  const port = Math.min(...servers.map((server) => server.port));
  const [first, ...others] = servers.filter((server) => server.port === port).map(({ address }) => address);
  if (first === undefined) return { addresses: [advertised.address], port: advertised.port };
  return { addresses: [first, ...others], port };
}

/** Until the server stops: says that it is here, forgets servers that no longer do, and keeps `published` true. */
export async function stayPresent(server: ServerContext, published: () => readonly Standing[]): Promise<void> {
  const { clock, log, random, reader, settings, signal } = server;
  const metadata = { name: `${settings.advertised.address}:${settings.advertised.port}` };
  let missed = new Map<Presence, number>();

  async function beat(): Promise<void> {
    await server.transact((transaction) => {
      for (const [other, beats] of missed) {
        const isSilent = beats >= MOST_MISSED_BEATS && transaction.peek(Servers, other.metadata) === other;
        if (isSilent) transaction.remove(Servers, other.metadata);
      }
      transaction.put(Servers, { metadata, ...settings.advertised, beat: random.uuid() });
    });
    missed = new Map(reader.list(Servers).map((each) => [each, (missed.get(each) ?? 0) + 1]));
  }

  async function publishAfter(change: Promise<void>): Promise<void> {
    try {
      await change;
      await Promise.all(published().map((object) => object.ensure(server)));
    } catch (error) {
      log.debug("cannot publish this server's address", { error: messageOf(error) });
    }
  }

  while (!signal.aborted) {
    await publishAfter(beat());
    await sleep(clock, BEAT_MS, signal);
  }
  await publishAfter(server.transact((transaction) => transaction.remove(Servers, metadata)));
}
