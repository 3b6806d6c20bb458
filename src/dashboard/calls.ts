/** Everything that the page can ask for. Each call is made of ordinary API requests, as the signed-in user. */
import { badRequest } from "../api/errors.ts";
import { resourcePath } from "../api/request.ts";
import { SelfSubjectReviews } from "../api/types/authentication-v1.ts";
import { Events, Nodes, Pods } from "../api/types/core-v1.ts";
import { own, valueAt } from "../api/values.ts";
import type { Client } from "../client/client.ts";
import { ensureAccepted } from "../client/wire.ts";
import type { Clock } from "../environment/clock.ts";
import { setNodeCordon } from "../operations/cordon-node.ts";
import { setCordon } from "../operations/fleet/cordon.ts";
import { abortRollout, approveRollout } from "../operations/fleet/rollout.ts";
import { isHub, memberClient } from "../operations/hub.ts";
import { scale } from "../operations/scale.ts";
import { titleOf } from "../operations/target.ts";
import { undo } from "../operations/undo.ts";
import { why } from "../operations/why/why.ts";
import { openFeed } from "./feed/feed.ts";
import { eventRow } from "./feed/rows.ts";
import { countIn, nameIn, targetIn, textIn } from "./fields.ts";
import type { Action, EventList, Explanation, Identity, Message, Ref } from "./protocol.ts";
import type { Session } from "./session.ts";

type Call = {
  readonly session: Session;
  readonly client: Client;
  readonly context: string;
  readonly clock: Clock;
  readonly body: unknown;
  /** Aborts when the page has gone or the session has ended. */
  readonly signal: AbortSignal;
};

type Answer =
  | { readonly json: Identity | Explanation | EventList | Message }
  | { readonly stream: AsyncIterable<string | Uint8Array> };

/** A call about one object, with a client for the cluster that holds it. */
type Aimed = Call & {
  readonly ref: Ref;
  /** As an operation takes them. */
  readonly options: { readonly target: string; readonly namespace: string; readonly signal: AbortSignal };
};

const LOG_TAIL_LINES = 1000;
const EVENTS_PER_OBJECT = 20;

function aim(call: Call): Aimed {
  const ref = targetIn(call.body);
  const client = ref.cluster ? memberClient(call.client, ref.cluster) : call.client;
  const options = { target: titleOf({ kind: ref.kind, metadata: ref }), namespace: ref.namespace, signal: call.signal };
  return { ...call, client, ref, options };
}

async function cordon({ client, ref: { kind, name }, options }: Aimed, cordoned: boolean): Promise<string> {
  if (kind === Nodes.kind) await setNodeCordon(client, { name, cordoned });
  else if (kind === "Cluster") await setCordon(client, { name, cordoned });
  else throw badRequest(`a ${kind} cannot be cordoned`);
  return `${cordoned ? "Cordoned" : "Uncordoned"} ${options.target}.`;
}

/** Each resolves with a sentence that says what it did. */
const ACTIONS: Readonly<Record<Action["type"], (call: Aimed) => Promise<string>>> = {
  async scale({ client, options, body }) {
    const { previousReplicas, replicas } = await scale(client, { ...options, replicas: countIn(body, "replicas") });
    return `Scaled ${options.target} from ${previousReplicas} to ${replicas}.`;
  },
  cordon: (call) => cordon(call, true),
  uncordon: (call) => cordon(call, false),
  async approve({ client, options, body }) {
    const seen = { revision: textIn(body, "revision"), halt: countIn(body, "halt") };
    const { stage } = await approveRollout(client, { ...options, ...seen });
    return `Approved stage ${stage} of ${options.target}.`;
  },
  async abort({ client, options, body }) {
    await abortRollout(client, { ...options, revision: textIn(body, "revision") });
    return `Rolling ${options.target} back to its last good revision.`;
  },
  async undo({ client, options, body }) {
    const toRevision = countIn(body, "toRevision");
    await undo(client, { ...options, toRevision, historyFrom: nameIn(body, "historyFrom") });
    return `Rolling ${options.target} back to revision ${toRevision}.`;
  },
};

async function act(call: Call): Promise<Answer> {
  const type = textIn(call.body, "type");
  const action = own(ACTIONS, type);
  if (action === undefined) throw badRequest(`there is no action "${type}"`);
  return { json: { message: await action(aim(call)) } };
}

async function identify({ client, context }: Call): Promise<Answer> {
  const review = await client.create(SelfSubjectReviews, { metadata: {} });
  return { json: { user: review.status?.userInfo?.username ?? "", context, isHub: await isHub(client) } };
}

async function signOut({ session }: Call): Promise<Answer> {
  session.lifetime.abort();
  return { json: { message: "You have signed out." } };
}

async function feed({ client, clock, signal, body }: Call): Promise<Answer> {
  const namespace = nameIn(body, "namespace") || undefined;
  return { stream: openFeed({ client, clock, signal, namespace, isHub: await isHub(client) }) };
}

async function explain(call: Call): Promise<Answer> {
  const { client, options, clock } = aim(call);
  return { json: { findings: (await why(client, { ...options, clock })).findings } };
}

async function listEvents(call: Call): Promise<Answer> {
  const { client, ref } = aim(call);
  const escaped = (value: string): string => value.replace(/[\\,=]/g, "\\$&");
  const fieldSelector = `involvedObject.kind=${escaped(ref.kind)},involvedObject.name=${escaped(ref.name)}`;
  const { items } = await client.list(Events, { namespace: ref.namespace || undefined, fieldSelector });
  const events = items.map((event) => eventRow(event, ref.cluster)).sort((a, b) => b.atMs - a.atMs);
  return { json: { events: events.slice(0, EVENTS_PER_OBJECT) } };
}

async function followLog(call: Call): Promise<Answer> {
  const { client, ref, body, signal } = aim(call);
  const which = valueAt(body, ["previous"]) === true ? "previous" : "follow";
  const container = textIn(body, "container");
  const query = new URLSearchParams({ container, [which]: "true", tailLines: String(LOG_TAIL_LINES) });
  const path = resourcePath({ resource: Pods, namespace: ref.namespace, name: ref.name, subresource: "log" });
  return { stream: (await ensureAccepted(await client.raw({ method: "GET", path: `${path}?${query}`, signal }))).body };
}

export const CALLS: Readonly<Record<string, (call: Call) => Promise<Answer>>> = {
  "/api/identity": identify,
  "/api/sign-out": signOut,
  "/api/feed": feed,
  "/api/why": explain,
  "/api/events": listEvents,
  "/api/log": followLog,
  "/api/act": act,
};
