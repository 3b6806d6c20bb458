import { RolloutPolicies, StagedRollouts } from "../../src/api/fleet/rollout.ts";
import { Deployments } from "../../src/api/types/apps-v1.ts";
import { formatFindings, why } from "../../src/operations/why/why.ts";
import { on, slowDeployment, startTestFleet } from "./fleet.ts";
import { slowStart } from "./operations.ts";
import { changeTemplate, imageOf, named } from "./workloads.ts";

export const CANARY = { name: "canary", clusters: { clusterNames: ["eu"] }, settleSeconds: 10 };
export const BAD = { image: "bad:1", simulate: { "pull-failure": "true" } };

export function rolloutPolicy(spec = {}, { apiVersion, kind } = Deployments) {
  const resourceSelectors = [{ apiVersion, kind, name: "web" }];
  return { metadata: named("web"), spec: { resourceSelectors, stages: [CANARY, { name: "rest" }], ...spec } };
}

/** What `flotilla why` prints. */
export async function whyOf({ hub, clock }, target) {
  return formatFindings((await why(hub, { target, clock })).findings).join("\n");
}

/** A fleet that runs two replicas of `web` at `app:1`, under a RolloutPolicy with the rest of these settings. */
export async function staged(settings = {}) {
  const { names = ["eu", "us", "ap"], store, failoverAfterMs, type = Deployments, placement, ...spec } = settings;
  const fleet = await startTestFleet({ names, store, failoverAfterMs });
  /** The images that each member has been given, in order. */
  const everSeen = {};
  for (const { name, client, signal } of Object.values(fleet.members)) {
    const note = ({ object }) => {
      everSeen[name] ??= [];
      const image = imageOf(object.spec.template);
      if (everSeen[name].at(-1) !== image) everSeen[name].push(image);
    };
    void client.watch(type, { namespace: "default" }, note, signal);
  }
  await fleet.hub.create(RolloutPolicies, rolloutPolicy(spec, type));
  await fleet.propagate(type, slowDeployment("web", 2), placement ?? on(...names));
  await fleet.clock.advance(type === Deployments ? 6000 : 12_000);
  return Object.assign(fleet, {
    everSeen,
    images: () => fleet.copies(type, "web", (copy) => imageOf(copy.spec.template)),
    status: async () => (await fleet.hub.list(StagedRollouts)).items[0].status,
    async release(template) {
      await changeTemplate(fleet.hub, type, "web", { ...slowStart(5), ...template });
      await fleet.clock.settle();
    },
  });
}
