import { clusterScenario, guardedScenario } from "./cluster-scenario.ts";
import { fleetScenario, prepareHub, stagedScenario } from "./fleet-scenario.ts";
import { prepareStandardCluster } from "./standard-cluster.ts";
import { World } from "./world.ts";

const SCENARIOS = { cluster: clusterScenario, guarded: guardedScenario, fleet: fleetScenario, staged: stagedScenario };
const STEPS = 24;
const WARM_UP_MS = 15_000;
const LOOK_EVERY_MS = 5000;
/** A Job's back-off alone can reach ten minutes. */
const CONVERGE_WITHIN_MS = 30 * 60_000;
/** Longer than the longest retry delay, so a forgotten write would show. */
const STAY_CONVERGED_MS = 65_000;

/** They take turns. */
export function scenarioOf(seed) {
  const names = Object.keys(SCENARIOS);
  return names[seed % names.length];
}

export async function prepare() {
  const cluster = await prepareStandardCluster();
  return { cluster, hub: await prepareHub(cluster.credentials) };
}

/** Plays out one seed. The world that it returns has the `trace`, the `counts` and, if there was one, the `failure`. */
export async function simulate(seed, prepared) {
  const world = new World(seed);
  try {
    const scenario = await SCENARIOS[scenarioOf(seed)](world, prepared);
    await storm(world, scenario);
    await calm(world, scenario);
  } catch (error) {
    world.fail(`the simulation threw ${error.stack}`);
  }
  world.end();
  await world.clock.settle();
  return world;
}

async function pass(world, scenario, durationMs) {
  for (let leftMs = durationMs; leftMs > 0 && !world.isOver; leftMs -= LOOK_EVERY_MS) {
    await world.clock.advance(Math.min(leftMs, LOOK_EVERY_MS));
    scenario.atRest();
  }
}

async function storm(world, scenario) {
  const { user, faults } = scenario;
  const dice = world.dice.fork();
  await user.setUp();
  await pass(world, scenario, WARM_UP_MS);
  for (let step = 0; step < STEPS && !world.isOver; step++) {
    for (let strikes = dice.between(0, 2); strikes > 0; strikes--) faults.strike();
    if (dice.chance(0.8)) await user.act();
    await pass(world, scenario, dice.between(1, dice.pick([100, 5000, 25_000])));
  }
}

async function calm(world, scenario) {
  if (world.isOver) return;
  scenario.faults.stop();
  await world.clock.settle();
  await scenario.user.tidyUp();
  scenario.makeRoom();
  const deadlineMs = world.elapsedMs + CONVERGE_WITHIN_MS;
  let troubledAtMs = world.elapsedMs;
  while (!world.isOver && world.elapsedMs - troubledAtMs < STAY_CONVERGED_MS) {
    await pass(world, scenario, LOOK_EVERY_MS);
    await scenario.user.attend();
    const problems = await scenario.problems();
    if (problems.length === 0) continue;
    troubledAtMs = world.elapsedMs;
    if (troubledAtMs > deadlineMs) world.fail(`no convergence: ${problems.join("; ")}`);
  }
}
