import { anyJson, described, kindSchema, mapOf, required, string, struct } from "../../../../api/schema/build.ts";
import type { StructSchema } from "../../../../api/schema/schema.ts";
import { affinity, list, requiredText, resourceSelectors, text, texts } from "./common.ts";

function overriders(): StructSchema {
  const operator = requiredText;
  const words = list({ containerName: requiredText, operator, value: texts });
  const entries = list({ operator, value: mapOf(string) });
  const edits = list({ subPath: requiredText, operator, value: anyJson });
  return struct({
    imageOverrider: list({ predicate: struct({ path: requiredText }), component: requiredText, operator, value: text }),
    commandOverrider: words,
    argsOverrider: words,
    labelsOverrider: entries,
    annotationsOverrider: entries,
    fieldOverrider: described(
      "Patches a JSON or YAML document that a string field holds.",
      list({ fieldPath: requiredText, json: edits, yaml: edits }),
    ),
    plaintext: described("JSON Patch on the whole object.", list({ path: requiredText, operator, value: anyJson })),
  });
}

export function overrideSchema(): StructSchema {
  const rule = { targetCluster: affinity(), overriders: required(overriders()) };
  const spec = struct({
    resourceSelectors: described("The default is every template in scope.", resourceSelectors()),
    overrideRules: described("Applied in order, so the last write wins.", list(rule)),
    targetCluster: affinity(),
    overriders: overriders(),
  });
  return kindSchema({ spec: required(spec) }, "Changes the copies that some members get.");
}
