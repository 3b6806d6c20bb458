import { once } from "node:events";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { ServiceAccounts } from "../../src/api/types/core-v1.ts";
import { readText } from "../../src/client/wire.ts";
import { DashboardListener } from "../../src/dashboard/listener.ts";
import { systemClock } from "../../src/environment/clock.ts";
import { childLifetime } from "../../src/environment/lifetime.ts";
import { stderrLogger } from "../../src/environment/log.ts";
import { grant } from "./access.ts";

/** Makes a ServiceAccount that has these rules, in one namespace or everywhere, and gives a token for it. */
export async function accountToken(client, name, rules, namespace) {
  await client.create(ServiceAccounts, { metadata: { namespace: "default", name } });
  await grant(client, `system:serviceaccount:default:${name}`, rules, namespace);
  const answer = await client.raw({
    method: "POST",
    path: `/api/v1/namespaces/default/serviceaccounts/${name}/token`,
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", spec: {} }),
  });
  return JSON.parse(await readText(answer)).status.token;
}

/** Serves a test cluster's dashboard, and plays the part of its page. */
export async function startDashboard(cluster, { connection = cluster.connection, clock = systemClock } = {}) {
  const { log = stderrLogger("error") } = cluster;
  const lifetime = childLifetime();
  onTestFinished(() => lifetime.abort());
  const listener = await DashboardListener.reserve(0, "--port");
  const settings = { context: "test", clock, log, signal: lifetime.signal, connection: () => connection };
  const { origin, hash, port } = new URL(listener.open(settings));
  const token = new URLSearchParams(hash.slice(1)).get("token");
  const secrets = {};

  /** A header that is given as undefined is left out. */
  async function open(name, body = {}, headers = {}) {
    const sent = Object.entries({ origin, ...secrets, ...headers }).filter(([, value]) => value !== undefined);
    const options = { method: "POST", headers: Object.fromEntries(sent), agent: false };
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const [response] = await once(request(`${origin}/api/${name}`, options).end(text), "response");
    return response;
  }

  async function call(...request) {
    const response = await open(...request);
    const text = Buffer.concat(await response.toArray()).toString();
    const body = response.headers["content-type"] === "application/json" ? JSON.parse(text) : {};
    return { status: response.statusCode, headers: response.headers, text, ...body };
  }

  async function signIn() {
    const answer = await call("sign-in", { token });
    Object.assign(secrets, { cookie: answer.headers["set-cookie"][0].split(";")[0], "x-flotilla-key": answer.key });
    return answer;
  }

  /** Keeps `rows` (by id) and `states` (by resource, or `member/resource`) current, as the page does. */
  async function follow(namespace = "") {
    const response = await open("feed", { namespace });
    const ended = new Promise((end) => response.on("close", end));
    const feed = { rows: new Map(), states: {}, ended, close: () => response.destroy() };
    createInterface(response)
      .on("error", () => response.destroy())
      .on("line", (line) => {
        for (const batch of JSON.parse(line)) {
          for (const id of batch.drop) feed.rows.delete(id);
          for (const row of batch.put) feed.rows.set(row.id, row);
          feed.states[[batch.cluster, batch.resource].filter(Boolean).join("/")] = batch.state;
        }
      });
    return feed;
  }

  return { port: Number(port), token, secrets, call, signIn, follow };
}

export const target = (kind, name, namespace = "default") => ({ cluster: "", kind, namespace, name });
