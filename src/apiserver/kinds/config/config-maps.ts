import { tooLong } from "../../../api/field-errors.ts";
import { type ConfigMap, ConfigMaps } from "../../../api/types/core-v1.ts";
import { own } from "../../../api/values.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { eachEntry, type FieldErrors, invalidIf, VALID } from "../validation/fields.ts";
import { bytesOf, countOf, MAX_CONTENT_BYTES, validateImmutable, validateKeys } from "./entries.ts";

function validate(configMap: ConfigMap, previous: ConfigMap | undefined): FieldErrors {
  const { data, binaryData } = configMap;
  const isTooLarge = bytesOf(data, "utf8") + bytesOf(binaryData, "base64") > MAX_CONTENT_BYTES;
  return [
    ...validateImmutable(configMap, previous, ["data", "binaryData"]),
    ...validateKeys("data", data),
    ...eachEntry(binaryData, (key) =>
      invalidIf(own(data, key) !== undefined, `data[${key}]`, key, "duplicate of key present in binaryData"),
    ),
    ...validateKeys("binaryData", binaryData),
    ...(isTooLarge ? [tooLong("[]", MAX_CONTENT_BYTES)] : VALID),
  ];
}

export const configMaps: Resource = defineResource<ConfigMap>({
  type: ConfigMaps,
  validate,
  columns: [
    nameColumn,
    {
      name: "Data",
      description: "The number of keys.",
      cell: ({ data, binaryData }) => countOf(data) + countOf(binaryData),
    },
    ageColumn,
  ],
});
