// A minimal HTTP/2 Kubernetes client: cheap enough that the server is what gets measured.
import { execFileSync } from "node:child_process";
import http2 from "node:http2";

const NEWLINE = 10;

export function readKubeconfig(path) {
  const view = ["--kubeconfig", path, "config", "view", "--raw", "--minify", "--flatten", "-o", "json"];
  const {
    clusters: [{ cluster }],
    users: [{ user }],
  } = JSON.parse(execFileSync("kubectl", view));
  const decode = (text) => text && Buffer.from(text, "base64");
  return {
    server: cluster.server,
    headers: user.token ? { authorization: `Bearer ${user.token}` } : {},
    tls: {
      ca: decode(cluster["certificate-authority-data"]),
      cert: decode(user["client-certificate-data"]),
      key: decode(user["client-key-data"]),
    },
  };
}

export function connect({ server, headers, tls }) {
  const session = http2.connect(server, { ...tls, maxSessionMemory: 512, settings: { initialWindowSize: 1 << 24 } });
  session.on("connect", () => session.setLocalWindowSize(1 << 26)).on("error", () => {});
  const open = (method, path, extra) => session.request({ ":method": method, ":path": path, ...headers, ...extra });

  /** Resolves to the body's bytes; rejects on any status outside 2xx. */
  const send = (method, path, body, type = "application/json") =>
    new Promise((resolve, reject) => {
      const stream = open(method, path, body && { "content-type": type });
      const chunks = [];
      let status;
      stream.on("response", (reply) => {
        status = reply[":status"];
      });
      stream.on("data", (chunk) => chunks.push(chunk));
      stream.on("error", reject).on("close", () => {
        const bytes = Buffer.concat(chunks);
        if (status < 300) resolve(bytes);
        else reject(Object.assign(new Error(`${method} ${path}: ${status} ${bytes.subarray(0, 300)}`), { status }));
      });
      stream.end(body && JSON.stringify(body));
    });

  /** Resolves once the watch is open; `onLine` gets each event's bytes. Resumes when the server hangs up, as informers do. */
  const watch = (path, from, onLine) =>
    new Promise((resolve, reject) => {
      let rest = Buffer.alloc(0);
      let last;
      const stream = open("GET", `${path}&watch=1&resourceVersion=${from}`).on("error", reject);
      stream.on("response", (reply) =>
        reply[":status"] === 200 ? resolve() : reject(new Error(`watch ${path}: ${reply[":status"]}`)),
      );
      stream.on("data", (chunk) => {
        rest = rest.length ? Buffer.concat([rest, chunk]) : chunk;
        for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
          last = rest.subarray(0, end);
          rest = rest.subarray(end + 1);
          onLine(last);
        }
      });
      stream.on("close", () => {
        if (session.destroyed) return;
        const event = last && JSON.parse(last);
        if (event?.type === "ERROR") return console.error(`watch ${path} ended: ${last}`);
        watch(path, event?.object.metadata.resourceVersion ?? from, onLine).catch(() => {});
      });
    });

  const get = async (path) => JSON.parse(await send("GET", path));

  /** Reports every change to a collection from now on. */
  async function follow(path, onEvent) {
    const { metadata } = await get(`${path}?limit=1`);
    await watch(`${path}?allowWatchBookmarks=false`, metadata.resourceVersion, (line) => onEvent(JSON.parse(line)));
  }

  return { send, watch, follow, get, close: () => session.destroy() };
}
