import { existsSync, readFileSync } from "node:fs";
import { parseJson } from "../../api/json.ts";
import { valueAt } from "../../api/values.ts";

/** The text that `kubectl explain` shows for a built-in type or for one of its fields. */
export type Describe = (typeName: string, field?: string) => string | undefined;

/** The build writes this file beside the bundle; see scripts/schema/descriptions.mjs. */
const BUNDLED_FILE = new URL("./descriptions.json", import.meta.url);

/** Without the file, as when running from source, nothing has a description. */
export function loadDescriptions(): Describe {
  const texts = existsSync(BUNDLED_FILE) ? parseJson(readFileSync(BUNDLED_FILE, "utf8")) : undefined;
  return (typeName, field = "") => {
    const text = valueAt(texts, [typeName, field]);
    return typeof text === "string" ? text : undefined;
  };
}
