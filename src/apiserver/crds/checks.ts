import type { FieldError } from "../../api/field-errors.ts";
import type { KubeObject } from "../../api/object.ts";
import type { CustomResourceDefinition, CustomResourceDefinitionVersion } from "../../api/types/apiextensions-v1.ts";

export type ObjectWrite = {
  readonly version: CustomResourceDefinitionVersion;
  readonly kind: string;
  readonly object: KubeObject;
  readonly previous: KubeObject | undefined;
  /** Whether the write came through `/status`. */
  readonly isStatus: boolean;
  warn(text: string): void;
};

/** All validation of definitions and their objects. It needs RE2 and CEL, so it is loaded on the first write. */
export type Checks = {
  validateDefinition(definition: CustomResourceDefinition, previous?: CustomResourceDefinition): readonly FieldError[];
  validateDefinitionStatus(definition: CustomResourceDefinition): readonly FieldError[];
  definitionWarnings(definition: CustomResourceDefinition, previous?: CustomResourceDefinition): readonly string[];
  validateObject(write: ObjectWrite): readonly FieldError[];
};
