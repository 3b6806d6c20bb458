import { expect, test } from "vitest";
import { staged } from "../../../test/support/staged.ts";

const TWO = ["eu", "us"];

test("a canary that is cut off while it settles lets nothing through", async () => {
  const fleet = await staged({ names: TWO, progressDeadlineSeconds: 30 });
  await fleet.release({ image: "bad:2", simulate: { "run-time": "12s", "exit-code": "1" } });
  await fleet.clock.advance(11_000);
  expect((await fleet.status()).clusters[0]).toMatchObject({ name: "eu", state: "Settling" });
  fleet.members.eu.cutOff();
  await fleet.clock.advance(60_000);
  expect(fleet.everSeen.us).toEqual(["app:1"]);
  expect((await fleet.status()).failure).toMatch(/^in eu, .*cannot be reached/);
});
