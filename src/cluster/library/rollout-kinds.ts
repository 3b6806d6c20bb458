// The kinds of fleet.flotilla.dev, without the helpers that are defined beside them.
export { RolloutPolicies, type RolloutPolicy, type StagedRollout, StagedRollouts } from "../../api/fleet/rollout.ts";
