import { once } from "node:events";
import https from "node:https";
import { onTestFinished } from "vitest";
import { createAuthority, issueCertificate } from "../../src/pki/credentials.ts";

/** An HTTPS server on loopback with a certificate for these hosts. It closes when the test ends. */
export async function serveHttps(handle, { hosts = ["127.0.0.1"], ...options } = {}) {
  const ca = await createAuthority("test-ca");
  const { certificate, key } = await issueCertificate(ca, { commonName: "test", usage: "server", hosts });
  const server = https.createServer({ cert: certificate, key, ...options }, handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { server, port: server.address().port, caBundle: Buffer.from(ca.certificate).toString("base64") };
}

export function ruleFor(resource, { group = "", version = "v1", operations = ["*"], ...rest } = {}) {
  return { apiGroups: [group], apiVersions: [version], operations, resources: [resource], ...rest };
}

export function patching(...operations) {
  return { allowed: true, patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(operations)).toString("base64") };
}

/**
 * Serves each of `handlers` at its name. A handler turns an AdmissionRequest into the response. `calls` lists the
 * requests, and `webhook(name, fields)` is the entry for a configuration, by default about ConfigMaps.
 */
export async function serveWebhooks(handlers, options) {
  const calls = [];
  const served = await serveHttps(async (incoming, outgoing) => {
    const handler = new URL(incoming.url, "https://webhook").pathname.slice(1);
    const { apiVersion, kind, request } = JSON.parse(Buffer.concat(await incoming.toArray()).toString());
    calls.push({ handler, apiVersion, ...request });
    const response = { uid: request.uid, ...(await handlers[handler](request)) };
    outgoing.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
  }, options);
  const webhook = (handler, fields = {}) => ({
    name: `${handler}.example.com`,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    clientConfig: { url: `https://127.0.0.1:${served.port}/${handler}`, caBundle: served.caBundle },
    rules: [ruleFor("configmaps")],
    ...fields,
  });
  return { ...served, calls, webhook };
}
