import dns, { type Answer, type DecodedPacket, type Packet, type Question } from "dns-packet";
import { type Random, randomBelow } from "../../../environment/random.ts";
import { clusterRecords, type Directory, isInCluster, reverseRecords, ZONE_AUTHORITY } from "./records.ts";

export type Transport = "udp" | "tcp";

export type ResponderOptions = {
  readonly directory: Directory;
  readonly random: Random;
  /** Puts a query to the host's resolvers. Undefined if none answers. */
  forward(query: Buffer, transport: Transport): Promise<Buffer | undefined>;
};

type Outcome = Pick<Packet, "answers" | "authorities" | "additionals"> & { readonly code: number };

const CODES = { ok: 0, formatError: 1, serverFailure: 2, noSuchName: 3, notImplemented: 4 } as const;
const CODE_MASK = 0xf;
const OPCODE_MASK = 0x7800;
const HEADER_BYTES = 12;
const PLAIN_UDP_BYTES = 512;
/** Larger datagrams risk being fragmented. */
const LARGEST_UDP_BYTES = 1232;
const LARGEST_TCP_BYTES = 65_535;
/** ExternalName Services can name each other in a ring. */
const MAX_ALIASES = 8;
const MAX_TARGETS_WITH_ADDRESSES = 32;

const OUR_OPTIONS: Answer = {
  type: "OPT",
  name: ".",
  udpPayloadSize: LARGEST_UDP_BYTES,
  ...{ extendedRcode: 0, ednsVersion: 0, flags: 0, flag_do: false, options: [] },
};

function tryDecode(message: Buffer | undefined): DecodedPacket | undefined {
  try {
    return message && dns.decode(message);
  } catch {
    // What is wrong with it makes no difference to the answer.
    return undefined;
  }
}

/** Many clients use only the first address, so the list starts at a random one. */
function rotated(records: readonly Answer[], random: Random): Answer[] {
  const first = randomBelow(random, records.length);
  return [...records.slice(first), ...records.slice(0, first)];
}

async function askOutside(question: Question, { forward, random }: ResponderOptions): Promise<Outcome> {
  const header = { type: "query", id: randomBelow(random, 2 ** 16), flags: dns.RECURSION_DESIRED } as const;
  const query = dns.encode({ ...header, questions: [question], additionals: [OUR_OPTIONS] });
  let reply = tryDecode(await forward(query, "udp"));
  if (reply?.flag_tc) reply = tryDecode(await forward(query, "tcp"));
  return reply ? { code: (reply.flags ?? 0) & CODE_MASK, answers: reply.answers } : { code: CODES.serverFailure };
}

async function resolve(question: Question, options: ResponderOptions, aliasesLeft = MAX_ALIASES): Promise<Outcome> {
  const { directory, random } = options;
  if (!isInCluster(question.name)) return askOutside(question, options);
  const records = clusterRecords(question.name, directory);
  if (records === undefined) return { code: CODES.noSuchName, authorities: [ZONE_AUTHORITY] };

  const [alias] = records;
  if (alias?.type === "CNAME" && question.type !== "CNAME") {
    if (aliasesLeft === 0) return { code: CODES.serverFailure };
    const target = await resolve({ ...question, name: alias.data }, options, aliasesLeft - 1);
    // The alias is worth giving even if its target cannot be looked up.
    return { code: CODES.ok, answers: [alias, ...(target.answers ?? [])] };
  }

  const answers = records.filter(({ type }) => type === question.type || String(question.type) === "ANY");
  if (answers.length === 0) return { code: CODES.ok, authorities: [ZONE_AUTHORITY] };
  return { code: CODES.ok, answers: rotated(answers, random), additionals: addressesOfTargets(answers, directory) };
}

/** Saves the client a query for each target, where there are few enough for that to fit. */
function addressesOfTargets(answers: readonly Answer[], directory: Directory): Answer[] {
  const targets = new Set(answers.flatMap((answer) => (answer.type === "SRV" ? [answer.data.target] : [])));
  if (targets.size > MAX_TARGETS_WITH_ADDRESSES) return [];
  const records = [...targets].flatMap((target) => clusterRecords(target, directory) ?? []);
  return records.filter(({ type }) => type === "A" || type === "AAAA");
}

function sizeLimit(query: Packet, transport: Transport): number {
  if (transport === "tcp") return LARGEST_TCP_BYTES;
  const offered = query.additionals?.find((record) => record.type === "OPT")?.udpPayloadSize ?? 0;
  return Math.min(Math.max(offered, PLAIN_UDP_BYTES), LARGEST_UDP_BYTES);
}

/** Leaves out what does not fit: first the extras, then answers, which it flags so that the client tries TCP. */
function encodeReply(query: Packet, outcome: Outcome, transport: Transport): Buffer {
  const { code, answers = [], authorities = [], additionals = [] } = outcome;
  const { id, questions, flags: asked = 0 } = query;
  const isOurs = code === CODES.ok || code === CODES.noSuchName;
  const echoed = asked & (OPCODE_MASK | dns.RECURSION_DESIRED);
  const flags = code | echoed | dns.RECURSION_AVAILABLE | (isOurs ? dns.AUTHORITATIVE_ANSWER : 0);
  const options = query.additionals?.some(({ type }) => type === "OPT") ? [OUR_OPTIONS] : [];
  const bare: Packet = { type: "response", id, flags, questions, authorities, additionals: options };
  const limit = sizeLimit(query, transport);

  const whole = { ...bare, answers, additionals: [...additionals, ...options] };
  if (dns.encodingLength(whole) <= limit) return dns.encode(whole);
  let room = limit - dns.encodingLength(bare);
  const fitting = answers.filter((answer) => {
    room -= dns.encodingLength({ answers: [answer] }) - HEADER_BYTES;
    return room >= 0;
  });
  const cut = fitting.length < answers.length ? dns.TRUNCATED_RESPONSE : 0;
  return dns.encode({ ...bare, flags: flags | cut, answers: fitting });
}

/** The reply to one message, or undefined if it deserves none. */
export async function respond(
  message: Buffer,
  transport: Transport,
  options: ResponderOptions,
): Promise<Buffer | undefined> {
  const query = tryDecode(message);
  if (query?.type !== "query") return undefined;
  const reply = (outcome: Outcome): Buffer => encodeReply(query, outcome, transport);
  const [question, another] = query.questions ?? [];
  if ((query.flags ?? 0) & OPCODE_MASK) return reply({ code: CODES.notImplemented });
  if (question === undefined || another) return encodeReply({ id: query.id }, { code: CODES.formatError }, transport);
  if (isInCluster(question.name)) return reply(await resolve(question, options));

  const names = question.type === "PTR" ? reverseRecords(question.name, options.directory) : undefined;
  if (names) return reply({ code: CODES.ok, answers: [...names] });
  return (await options.forward(message, transport)) ?? reply({ code: CODES.serverFailure });
}
