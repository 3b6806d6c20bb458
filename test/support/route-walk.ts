import { Agent, request } from "node:https";
import { createSecureContext } from "node:tls";
import { onTestFinished } from "vitest";
import { subresourcesOf } from "../../src/apiserver/discovery/groups.ts";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];
const RARE_METHODS = ["HEAD", "OPTIONS"];
const UPGRADES = ["websocket", "SPDY/3.1"];

/** Every way of asking for a path, whether or not the path takes it. */
export function everyWayTo(path) {
  const upgrades = UPGRADES.map((upgrade) => ({ method: upgrade === "websocket" ? "GET" : "POST", path, upgrade }));
  return [...[...METHODS, ...RARE_METHODS].map((method) => ({ method, path })), ...upgrades];
}

function requestsForResource(resource) {
  const { group, version, plural, namespaced } = resource.type;
  const root = group ? `/apis/${group}/${version}` : `/api/${version}`;
  const scope = namespaced ? "/namespaces/default" : "";
  const collection = `${root}${scope}/${plural}`;
  const reads = [`${root}/${plural}`, `${collection}?watch=true`, `${root}/watch${scope}/${plural}`];
  const below = subresourcesOf(resource).flatMap(({ name }) => {
    const path = `${collection}/default/${name}`;
    if (resource.subresources?.[name]?.type === "connect") return [path, `${path}/below`].flatMap(everyWayTo);
    return METHODS.slice(0, -1).map((method) => ({ method, path }));
  });
  return [
    ...["GET", "POST", "DELETE"].map((method) => ({ method, path: collection })),
    ...["GET", "PUT", "PATCH", "DELETE"].map((method) => ({ method, path: `${collection}/default` })),
    ...reads.map((path) => ({ method: "GET", path })),
    ...below,
  ];
}

/** Read from the server's own tables, so that whatever is added to them is walked too. */
export function requestsFor({ routes, context: { registry } }) {
  const delegated = registry.delegates().map(({ group, version }) => `/apis/${group}/${version}/things`);
  const paths = [...routes.map(({ path }) => path.replace("*", "below")), ...delegated];
  return [...paths.flatMap(everyWayTo), ...registry.all().flatMap(requestsForResource)];
}

/** Makes each request as one caller, and resolves with `METHOD PATH` of those that got neither 401 nor 403. */
export async function unrefused({ server, caCertificate: ca, clientCertificate: cert, clientKey: key }, requests) {
  const agent = new Agent({ secureContext: createSecureContext({ ca, cert, key }), keepAlive: true, maxSockets: 2 });
  onTestFinished(() => agent.destroy());
  const statusOf = ({ method, path, upgrade }) =>
    new Promise((resolve, reject) => {
      const headers = upgrade ? { connection: "Upgrade", upgrade } : {};
      const outgoing = request(server, { agent, method, path, headers }, (response) => {
        // A watch that was let through would never end.
        if (response.statusCode < 400) response.destroy();
        else response.resume();
        resolve(response.statusCode);
      });
      outgoing.on("upgrade", (response, socket) => socket.destroy() && resolve(response.statusCode));
      outgoing.on("error", reject).end();
    });
  const statuses = await Promise.all(requests.map(statusOf));
  const passed = requests.filter((_, index) => ![401, 403].includes(statuses[index]));
  return [...new Set(passed.map(({ method, path }) => `${method} ${path}`))].sort();
}
