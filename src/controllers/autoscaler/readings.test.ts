import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { cachedPod, NOW_MS, workload } from "../../../test/support/workloads.ts";
import { Client } from "../../client/client.ts";
import { httpTransport } from "../../client/http-transport.ts";
import { systemClock } from "../../environment/clock.ts";
import { ScaleTargets } from "../workloads/scale-targets.ts";
import { propose } from "./proposals.ts";
import { Readings } from "./readings.ts";

const CUSTOM = "/apis/custom.metrics.k8s.io";
const ofPod = (name, value) => ({ describedObject: { name }, value });

/** What a metrics adapter would answer. Flotilla has none of its own. */
const ANSWERS = {
  [CUSTOM]: { preferredVersion: { version: "v1beta2" } },
  "/api/v1": { resources: [{ name: "services", kind: "Service", namespaced: true }] },
  [`${CUSTOM}/v1beta2/namespaces/shop/pods/*/hits?labelSelector=app=web&metricLabelSelector=verb=GET`]: {
    items: [ofPod("a", "20"), ofPod("b", "40"), ofPod("stranger", "1k")],
  },
  [`${CUSTOM}/v1beta2/namespaces/shop/services/front/hits?metricLabelSelector=verb=GET`]: { items: [{ value: "25" }] },
  "/apis/external.metrics.k8s.io/v1beta1/namespaces/shop/hits?labelSelector=verb=GET": {
    items: [{ value: "30" }, { value: "500m" }],
  },
};

async function proposalFor(spec) {
  const server = createServer(({ url }, response) => {
    const answer = ANSWERS[decodeURIComponent(url)];
    response.writeHead(answer ? 200 : 404, { "content-type": "application/json" }).end(JSON.stringify(answer ?? {}));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const lifetime = new AbortController();
  onTestFinished(() => {
    lifetime.abort();
    server.close();
  });
  const connection = { server: `http://127.0.0.1:${server.address().port}` };
  const client = new Client(httpTransport(connection, { name: "test", clock: systemClock, signal: lifetime.signal }));
  const pods = ["a", "b"].map((name) => cachedPod(workload("web"), name));
  const subject = { replicas: 2, existingReplicas: 2, pods, tolerance: { up: 0.1, down: 0.1 }, nowMs: NOW_MS };
  return propose(spec, new Readings(client, new ScaleTargets(client), "shop", "app=web"), subject);
}

const metric = { name: "hits", selector: { matchLabels: { verb: "GET" } } };
const average = { type: "AverageValue", averageValue: "10" };
const describedObject = { apiVersion: "v1", kind: "Service", name: "front" };

test.each([
  ["Pods", { metric, target: average }, 6, { averageValue: "30" }],
  ["Object", { metric, describedObject, target: { type: "Value", value: "10" } }, 5, { value: "25" }],
  ["External", { metric, target: average }, 4, { averageValue: "15250m" }],
])("a metric of type %s", async (type, source, replicas, current) => {
  const field = type.toLowerCase();
  expect(await proposalFor({ type, [field]: source })).toMatchObject({
    replicas,
    status: { type, [field]: { metric, current } },
  });
});

test("a metric that nobody serves is a failure with a reason", async () => {
  const proposal = await proposalFor({ type: "External", external: { metric: { name: "other" }, target: average } });
  expect(proposal).toMatchObject({
    reason: "FailedGetExternalMetric",
    message: expect.stringContaining("unable to fetch metrics"),
  });
});
