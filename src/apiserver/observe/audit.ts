import { open } from "node:fs/promises";
import { formatMicroTime } from "../../api/time.ts";
import type { JsonRecord } from "../../api/values.ts";
import { messageOf, UserError } from "../../environment/errors.ts";
import type { User } from "../identity.ts";
import type { PartFactory, ServedRequest } from "../part.ts";

/** A disk that cannot keep up must not stop the API. Beyond this, events are dropped and the log says so. */
const MAX_UNWRITTEN_BYTES = 16 * 1024 * 1024;

function userInfo(user: User | undefined): JsonRecord | undefined {
  return user && { username: user.name, uid: user.uid, groups: user.groups, extra: user.extra };
}

/** Kubernetes' audit event at its Metadata level: who asked for what, and the outcome, but never a body. */
function auditEvent(served: ServedRequest, auditID: string, nowMs: number): JsonRecord {
  const { request, line, user, code, durationMs } = served;
  return {
    kind: "Event",
    apiVersion: "audit.k8s.io/v1",
    level: "Metadata",
    auditID,
    stage: served.isStreaming ? "ResponseStarted" : "ResponseComplete",
    requestURI: request.rawQuery ? `${request.path}?${request.rawQuery}` : request.path,
    verb: line?.verb ?? request.method.toLowerCase(),
    user: userInfo(user?.impersonator ?? user) ?? {},
    impersonatedUser: user?.impersonator && userInfo(user),
    sourceIPs: [request.peer.address],
    userAgent: request.headers["user-agent"],
    objectRef: line && {
      resource: line.resource.plural,
      namespace: line.namespace,
      name: line.name,
      apiGroup: line.resource.group || undefined,
      apiVersion: line.resource.version,
      subresource: line.subresource,
    },
    responseStatus: { metadata: {}, code },
    requestReceivedTimestamp: formatMicroTime(nowMs - durationMs),
    stageTimestamp: formatMicroTime(nowMs),
    annotations: served.annotations && Object.fromEntries(served.annotations),
  };
}

/** Appends one line of JSON to a file for every request that comes over the network. */
export async function openAuditLog(path: string): Promise<{ readonly part: PartFactory; close(): Promise<void> }> {
  const file = await open(path, "a", 0o600).catch((cause: unknown) => {
    throw new UserError(`Cannot open the audit log: ${messageOf(cause)}. Pass another --audit-log.`, { cause });
  });
  let writing: Promise<void> | undefined;

  const part: PartFactory = ({ clock, random, log }) => {
    let unwritten = "";
    let dropped = 0;

    function drop(events: number, why: string): void {
      if (dropped === 0) log.error("dropping audit events", { error: why });
      dropped += events;
    }

    async function writeAll(): Promise<void> {
      while (unwritten !== "") {
        const [lines, missing] = [unwritten, dropped];
        unwritten = "";
        try {
          // A write that failed may have left half a line.
          await file.appendFile(missing > 0 ? `\n${lines}` : lines);
          if (missing > 0) log.warn("writing audit events again", { dropped: missing });
          dropped -= missing;
        } catch (error) {
          drop(lines.split("\n").length - 1, messageOf(error));
        }
      }
      writing = undefined;
    }

    return {
      observe(served) {
        if (unwritten.length > MAX_UNWRITTEN_BYTES) drop(1, "the disk cannot keep up");
        else unwritten += `${JSON.stringify(auditEvent(served, random.uuid(), clock.nowMs()))}\n`;
        writing ??= writeAll();
      },
    };
  };
  return { part, close: () => Promise.resolve(writing).then(() => file.close()) };
}
