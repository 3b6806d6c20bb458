import { expect, test } from "vitest";
import { startTestCluster } from "../../test/support/cluster.ts";
import { administrator } from "../apiserver/identity.ts";
import { Client } from "../client/client.ts";
import { childLifetime, untilAborted } from "../environment/lifetime.ts";
import { whileLeading } from "./leader-election.ts";

async function election() {
  const cluster = await startTestCluster({ components: [] });
  const direct = cluster.server.transportFor(administrator("test"), "test");
  const history = [];
  const startMs = cluster.clock.nowMs();
  const note = (text) => history.push(`${(cluster.clock.nowMs() - startMs) / 1000}s ${text}`);
  async function stand(identity) {
    const candidate = { lifetime: childLifetime(cluster.signal), isCutOff: false };
    const call = (request) => (candidate.isCutOff ? Promise.reject(new Error("cut off")) : direct.call(request));
    const lease = { namespace: "kube-system", name: "test" };
    const options = {
      ...cluster,
      client: new Client({ ...direct, call }),
      lease,
      identity,
      signal: candidate.lifetime.signal,
    };
    void whileLeading(options, async (term) => {
      candidate.term = term;
      note(`${identity} leads`);
      await untilAborted(term.signal);
      note(`${identity} stops`);
    });
    await cluster.clock.settle();
    return candidate;
  }
  return { clock: cluster.clock, history, stand };
}

test("a leader that is cut off stops before another starts", async () => {
  const { clock, history, stand } = await election();
  const first = await stand("a");
  await stand("b");
  await clock.advance(60_000);
  first.isCutOff = true;
  await clock.advance(30_000);
  first.isCutOff = false;
  await clock.advance(60_000);
  expect(history).toEqual(["0s a leads", "70s a stops", expect.stringMatching(/^7[68]s b leads$/)]);
});

test("a leader that stops hands over at once", async () => {
  const { clock, history, stand } = await election();
  const first = await stand("a");
  await stand("b");
  first.lifetime.abort();
  await clock.advance(2000);
  expect(history).toEqual(["0s a leads", "0s a stops", "2s b leads"]);
});

test("a frozen leader knows on waking that its term is over", async () => {
  const { clock, stand } = await election();
  const { term } = await stand("a");
  clock.jump(120_000);
  expect([term.signal.aborted, term.isCurrent()]).toEqual([false, false]);
});
