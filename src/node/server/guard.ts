import type { IncomingMessage } from "node:http";
import { TLSSocket } from "node:tls";
import { TokenReviews, type UserInfo } from "../../api/types/authentication-v1.ts";
import { SubjectAccessReviews } from "../../api/types/authorization-v1.ts";
import type { Client } from "../../client/client.ts";
import { BoundedMap } from "../../environment/bounded-map.ts";
import type { Clock } from "../../environment/clock.ts";
import { Refusal } from "./refusal.ts";
import type { Guard } from "./routes.ts";

/** How long, and how many, of the API server's answers are remembered. */
const REMEMBERED_MS = 10_000;
const REMEMBERED = 1024;

/** The subresources of the Node, any one of which grants a route. Every other route needs `proxy`. */
const SUBRESOURCES = new Map([
  ["stats", ["stats"]],
  ["metrics", ["metrics"]],
  ["healthz", ["healthz", "proxy"]],
  ["pods", ["pods", "proxy"]],
]);

function remembering<Answer>(clock: Clock): (key: string, ask: () => Promise<Answer>) => Promise<Answer> {
  const answers = new BoundedMap<string, { readonly answer: Answer; readonly untilMs: number }>(REMEMBERED);
  return async (key, ask) => {
    const known = answers.get(key);
    if (known !== undefined && clock.nowMs() < known.untilMs) return known.answer;
    const answer = await ask();
    answers.set(key, { answer, untilMs: clock.nowMs() + REMEMBERED_MS });
    return answer;
  };
}

function certificateUser({ socket }: IncomingMessage): UserInfo | undefined {
  if (!(socket instanceof TLSSocket && socket.authorized)) return undefined;
  // A resumed session counts as authorized even if it began without a certificate.
  const { CN: name, O: organizations = [] } = socket.getPeerCertificate().subject ?? {};
  if (typeof name !== "string") return undefined;
  return { username: name, groups: [organizations, "system:authenticated"].flat() };
}

/** Knows callers by their certificate or their token, and asks the API server what they may do to the Node. */
export function createGuard(client: Client, nodeName: string, clock: Clock): Guard {
  const rememberUser = remembering<UserInfo | undefined>(clock);
  const rememberVerdict = remembering<boolean>(clock);

  function tokenUser({ headers }: IncomingMessage): Promise<UserInfo | undefined> | undefined {
    const token = headers.authorization?.match(/^bearer +(\S+)$/i)?.[1];
    if (token === undefined) return undefined;
    return rememberUser(token, async () => {
      const { status } = await client.create(TokenReviews, { metadata: {}, spec: { token } });
      return status?.authenticated ? status.user : undefined;
    });
  }

  function isAllowed({ username, ...user }: UserInfo, verb: string, subresource: string): Promise<boolean> {
    const resourceAttributes = { verb, version: "v1", resource: "nodes", subresource, name: nodeName };
    const spec = { ...user, user: username, resourceAttributes };
    return rememberVerdict(JSON.stringify(spec), async () => {
      const { status } = await client.create(SubjectAccessReviews, { metadata: {}, spec });
      return status?.allowed === true;
    });
  }

  return async (request, route) => {
    const user = certificateUser(request) ?? (await tokenUser(request));
    if (user === undefined) throw new Refusal(401, "Unauthorized");
    // A WebSocket opens with a GET, but leave to read must not be leave to run commands.
    const isRead = ["GET", "HEAD"].includes(request.method ?? "") && request.headers.upgrade === undefined;
    const verb = isRead ? "get" : "create";
    const subresources = SUBRESOURCES.get(route) ?? ["proxy"];
    for (const subresource of subresources) if (await isAllowed(user, verb, subresource)) return;
    const asked = `user=${user.username}, verb=${verb}, resource=nodes, subresource(s)=[${subresources.join(" ")}]`;
    throw new Refusal(403, `Forbidden (${asked})`);
  };
}
