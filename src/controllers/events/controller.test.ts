import { expect, test } from "vitest";
import { startHousekeeping } from "../../../test/support/housekeeping.ts";
import { Events } from "../../api/types/core-v1.ts";

const MINUTE_MS = 60_000;

test("an Event expires an hour after its last write, whatever times it claims", async () => {
  const { clock, create, find, merge } = await startHousekeeping();
  const about = { involvedObject: { namespace: "default" }, count: 1, lastTimestamp: "2099-01-01T00:00:00Z" };
  await create(Events, "once", about);
  await create(Events, "repeated", about);
  await clock.advance(59 * MINUTE_MS);
  expect(await find(Events, "once")).toBeDefined();
  await merge(Events, "repeated", { count: 2 });
  await clock.advance(2 * MINUTE_MS);
  expect(await find(Events, "once")).toBeUndefined();
  expect(await find(Events, "repeated")).toBeDefined();
  await clock.advance(59 * MINUTE_MS);
  expect(await find(Events, "repeated")).toBeUndefined();
});
