/** Compiling the CEL of match conditions and policies. */
import { type Compiled, compile } from "../cel/program.ts";
import { BOOL, type CelType, DYN, INT, listType, mapType, objectType, STRING } from "../cel/types.ts";
import { AUTHORIZER, authorizerLibrary, RESOURCE_CHECK } from "./cel-authorizer.ts";

/** The variables that an expression may use, with their types. */
export type Declarations = Readonly<Record<string, CelType>>;

const KIND = objectType({ group: STRING, version: STRING, kind: STRING });
const RESOURCE = objectType({ group: STRING, version: STRING, resource: STRING });
const REQUEST = objectType({
  kind: KIND,
  resource: RESOURCE,
  subResource: STRING,
  requestKind: KIND,
  requestResource: RESOURCE,
  requestSubResource: STRING,
  name: STRING,
  namespace: STRING,
  operation: STRING,
  userInfo: objectType({
    username: STRING,
    uid: STRING,
    groups: listType(STRING),
    extra: mapType(STRING, listType(STRING)),
  }),
  dryRun: BOOL,
  options: DYN,
});

/** The part of a Namespace that Kubernetes declares, spelt as it does. Times stay untyped, since they are read as text. */
const NAMESPACE = objectType({
  metadata: objectType({
    name: STRING,
    generateName: STRING,
    namespace: STRING,
    labels: mapType(STRING, STRING),
    annotations: mapType(STRING, STRING),
    UID: STRING,
    creationTimestamp: DYN,
    deletionGracePeriodSeconds: INT,
    deletionTimestamp: DYN,
    generation: INT,
    resourceVersion: STRING,
    finalizers: listType(STRING),
  }),
  spec: objectType({ finalizers: listType(STRING) }),
  status: objectType({
    phase: STRING,
    conditions: listType(
      objectType({ type: STRING, status: STRING, lastTransitionTime: DYN, message: STRING, reason: STRING }),
    ),
  }),
});

export const REQUEST_DECLARATIONS: Declarations = {
  object: DYN,
  oldObject: DYN,
  request: REQUEST,
  namespaceObject: NAMESPACE,
};

export const CONDITION_DECLARATIONS: Declarations = {
  ...REQUEST_DECLARATIONS,
  authorizer: AUTHORIZER,
  "authorizer.requestResource": RESOURCE_CHECK,
};

/** `resultTypes` names the types that the expression may have. Without any, it may have every type. */
export function compileExpression(source: string, declarations: Declarations, ...resultTypes: string[]): Compiled {
  const { program, error } = compile(source, declarations, authorizerLibrary());
  if (program === undefined) return { error: `compilation failed: ${error}` };
  if (resultTypes.length === 0 || resultTypes.includes(program.resultType.name)) return { program };
  const wanted = resultTypes.length === 1 ? resultTypes.join("") : `one of [${resultTypes.join(" ")}]`;
  return { error: `must evaluate to ${wanted} but got ${program.resultType.name}` };
}
