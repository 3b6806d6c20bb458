import { expect, test } from "vitest";
import { applyMergePatch } from "../../src/api/patch/merge-patch.ts";
import { PATCH_MEDIA_TYPES } from "../../src/api/request.ts";
import { COMPARED_KINDS } from "./support/compared-kinds.ts";
import { recorder } from "./support/comparison.ts";
import { startFlotilla } from "./support/flotilla.ts";
import { startRealApiServer } from "./support/real-api-server.ts";

const as = (patchType) => ({ "content-type": PATCH_MEDIA_TYPES[patchType] });
const AS_TABLE = { accept: "application/json;as=Table;v=v1;g=meta.k8s.io" };

/** One object's life, in a namespace of its own. */
async function exercise(send, { apiVersion, kind, plural, namespaced, name = "sample", object, variants }) {
  const root = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
  const all = namespaced ? `${root}/namespaces/${plural}/${plural}` : `${root}/${plural}`;
  const one = `${all}/${name}`;
  const named = `${all}?fieldSelector=metadata.name=${name}`;
  const bare = { apiVersion, kind, metadata: { name } };
  const whole = { ...bare, ...object };
  const labelled = (labels) => applyMergePatch(bare, { metadata: { labels } });

  if (namespaced) await send("POST", "/api/v1/namespaces", { metadata: { name: plural } });
  if (kind === "Pod") await send("POST", `${root}/namespaces/pods/serviceaccounts`, { metadata: { name: "default" } });
  await send("POST", `${all}?dryRun=All`, bare);
  await send("POST", `${all}?dryRun=All&fieldValidation=Strict`, { ...whole, typo: 1 });
  for (const variant of variants) await send("POST", `${all}?dryRun=All`, applyMergePatch(whole, variant));

  const created = await send("POST", all, whole);
  await send("POST", all, whole);
  for (const variant of variants) await send("PATCH", `${one}?dryRun=All`, variant, as("merge"));
  await send("PATCH", one, labelled({ a: "1" }), as("strategic"));
  await send("PUT", one, created);
  await send("PATCH", one, [{ op: "add", path: "/metadata/annotations", value: { b: "2" } }], as("json"));
  await send("PATCH", `${one}?fieldManager=other`, labelled({ a: "2", c: "3" }), as("apply"));
  await send("PATCH", `${one}?fieldManager=other&force=true`, labelled({ a: "2", c: "3" }), as("apply"));
  await send("PATCH", `${one}?fieldManager=other`, labelled({ c: "3" }), as("apply"));
  await send("GET", `${named}&labelSelector=c,!a`);
  await send("GET", one, undefined, AS_TABLE);
  await send("DELETE", one, { preconditions: { uid: "another" } });
  await send("DELETE", one);
  await send("GET", one);
  return () => send("GET", `${named}&watch=1&timeoutSeconds=2&resourceVersion=${created.metadata?.resourceVersion}`);
}

async function transcriptOf(kubeconfig, entry) {
  const { send, transcript } = await recorder(kubeconfig);
  const replayAsWatch = await exercise(send, entry);
  return { complete: replayAsWatch().then(() => transcript) };
}

test("Flotilla answers as the real kube-apiserver does", async () => {
  const servers = await Promise.all([startRealApiServer([]), startFlotilla("--disable", "controllers,scheduler")]);
  // Each kind's watch runs out its time while the next kinds are exercised.
  const runs = [];
  for (const entry of COMPARED_KINDS) {
    runs.push(await Promise.all(servers.map(({ kubeconfig }) => transcriptOf(kubeconfig, entry))));
  }
  let compared = 0;
  for (const run of runs) {
    const [real, ours] = await Promise.all(run.map(({ complete }) => complete));
    for (const [index, answer] of real.entries())
      expect.soft(ours[index], `${answer.request} (${index})`).toEqual(answer);
    expect.soft(real.at(-1).answer[0]?.type, real.at(-1).request).toBe("MODIFIED");
    compared += real.length;
  }
  expect(compared).toBeGreaterThan(500);
});
