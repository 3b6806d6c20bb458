import { duplicate, invalid } from "../../../api/field-errors.ts";
import { dnsSubdomainProblems, qualifiedNameProblems } from "../../../api/names.ts";
import { withMetadata } from "../../../api/object.ts";
import {
  type CSIDriver,
  type CSIDriverSpec,
  CSIDrivers,
  type CSINode,
  type CSINodeDriver,
  CSINodes,
  CSIStorageCapacities,
  type CSIStorageCapacity,
  type TokenRequest,
} from "../../../api/types/storage-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { ageColumn, type Column, nameColumn } from "../../columns.ts";
import { specChanged } from "../../generation.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { listOr, NONE, UNSET } from "../cells.ts";
import { validateCsiDriverName } from "../pods/spec/drivers.ts";
import { storedOnly } from "../stored-only.ts";
import { withDefaults, withFields } from "../validation/defaulting.ts";
import {
  duplicates,
  each,
  type FieldErrors,
  inRange,
  invalidIf,
  isRepeat,
  nonNegative,
  oneOf,
  present,
  unchanged,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { validateLabelSelector } from "../validation/metadata.ts";
import { validateAmount } from "../validation/resources.ts";

const SHORTEST_TOKEN_SECONDS = 600;
const LONGEST_TOKEN_SECONDS = 2 ** 32;
const MAX_NODE_ID_LENGTH = 256;

const DRIVER_DEFAULTS: CSIDriverSpec = {
  attachRequired: true,
  podInfoOnMount: false,
  storageCapacity: false,
  fsGroupPolicy: "ReadWriteOnceWithFSType",
  volumeLifecycleModes: ["Persistent"],
  requiresRepublish: false,
  seLinuxMount: false,
};

/** Unlike other kinds, a driver has no generation until its spec first changes. */
function prepareDriver(written: CSIDriver, previous: CSIDriver | undefined): CSIDriver {
  // The period belongs to a feature that is off by default.
  const driver = withFields(written, {
    spec: withFields(written.spec, { nodeAllocatableUpdatePeriodSeconds: undefined }),
  });
  if (previous === undefined || !specChanged(driver, previous)) return driver;
  return withMetadata(driver, { generation: (previous.metadata.generation ?? 0) + 1 });
}

function validateTokenRequest(path: string, { expirationSeconds }: TokenRequest): FieldErrors {
  return inRange(`${path}.expirationSeconds`, expirationSeconds, SHORTEST_TOKEN_SECONDS, LONGEST_TOKEN_SECONDS);
}

function validateDriver({ spec }: CSIDriver, previous: CSIDriver | undefined): FieldErrors {
  const { attachRequired, volumeLifecycleModes = [] } = spec;
  const before = previous?.spec ?? spec;
  return [
    ...oneOf("spec.fsGroupPolicy", spec.fsGroupPolicy, ["File", "None", "ReadWriteOnceWithFSType"]),
    ...volumeLifecycleModes.flatMap((mode) => oneOf("spec.volumeLifecycleModes", mode, ["Persistent", "Ephemeral"])),
    ...duplicates("spec.tokenRequests", spec.tokenRequests, ({ audience }) => audience, ".audience"),
    ...each("spec.tokenRequests", spec.tokenRequests, validateTokenRequest),
    ...unchanged("spec.attachedRequired", attachRequired, before.attachRequired),
    ...unchanged("spec.volumeLifecycleModes", volumeLifecycleModes, before.volumeLifecycleModes),
  ];
}

function flagColumn(name: string, field: keyof CSIDriverSpec, description: string): Column<CSIDriver> {
  return { name, type: "boolean", description, cell: ({ spec }) => spec[field] };
}

export const csiDrivers: Resource = defineResource<CSIDriver>({
  type: CSIDrivers,
  warnings: storedOnly("CSIDrivers", "its nodes mount no CSI volumes"),
  requiresResourceVersion: true,

  defaults: (driver) => withFields(driver, { spec: withDefaults(driver.spec, DRIVER_DEFAULTS) }),
  prepare: prepareDriver,
  validate: validateDriver,
  deletion: { returnsObject: true },
  columns: [
    nameColumn,
    flagColumn("AttachRequired", "attachRequired", "Whether a volume is attached before it is mounted."),
    flagColumn("PodInfoOnMount", "podInfoOnMount", "Whether the driver is told which pod mounts a volume."),
    flagColumn("StorageCapacity", "storageCapacity", "Whether the driver reports its free capacity."),
    {
      name: "TokenRequests",
      description: "The audiences of the pod's tokens that the driver is given.",
      cell: ({ spec }) =>
        listOr(
          spec.tokenRequests?.map(({ audience }) => audience),
          UNSET,
        ),
    },
    flagColumn("RequiresRepublish", "requiresRepublish", "Whether mounted volumes are published again now and then."),
    {
      name: "Modes",
      description: "Persistent, Ephemeral or both.",
      cell: ({ spec }) => listOr(spec.volumeLifecycleModes, NONE),
    },
    ageColumn,
  ],
});

function validateNodeDriver(path: string, { name, nodeID, topologyKeys, allocatable }: CSINodeDriver): FieldErrors {
  const keys = new Set<string>();
  return [
    ...validateCsiDriverName(`${path}.name`, name),
    ...present(`${path}.nodeID`, nodeID),
    ...invalidIf(
      nodeID.length > MAX_NODE_ID_LENGTH,
      `${path}.nodeID`,
      nodeID,
      `must be ${MAX_NODE_ID_LENGTH} characters or less`,
    ),
    ...nonNegative(`${path}.allocatable.count`, allocatable?.count),
    ...(topologyKeys ?? []).flatMap((key) => [
      ...present(path, key),
      ...(isRepeat(keys, key) ? [duplicate(path, key)] : VALID),
      ...wellFormed(path, key, qualifiedNameProblems),
    ]),
  ];
}

function validateNode({ spec: { drivers } }: CSINode, previous: CSINode | undefined): FieldErrors {
  const changed = (drivers ?? []).filter((driver) =>
    previous?.spec.drivers?.some((old) => old.name === driver.name && !deepEqual(old, driver)),
  );
  return [
    ...each("spec.drivers", drivers, validateNodeDriver),
    ...duplicates("spec.drivers", drivers, ({ name }) => name, ".name"),
    ...changed.map((driver) => invalid("spec.drivers", driver, "field is immutable")),
  ];
}

export const csiNodes: Resource = defineResource<CSINode>({
  type: CSINodes,
  requiresResourceVersion: true,
  validate: validateNode,
  deletion: { returnsObject: true },
  columns: [
    nameColumn,
    {
      name: "Drivers",
      type: "integer",
      description: "How many drivers the node has.",
      cell: ({ spec }) => spec.drivers?.length ?? 0,
    },
    ageColumn,
  ],
});

function validateCapacity(report: CSIStorageCapacity, previous: CSIStorageCapacity | undefined): FieldErrors {
  const { nodeTopology, storageClassName, capacity = "0" } = report;
  return [
    ...validateLabelSelector("nodeTopology", nodeTopology),
    ...wellFormed("storageClassName", storageClassName, dnsSubdomainProblems),
    ...validateAmount("capacity", "storage", capacity),
    ...(previous ? unchanged("nodeTopology", nodeTopology, previous.nodeTopology) : VALID),
    ...(previous ? unchanged("storageClassName", storageClassName, previous.storageClassName) : VALID),
  ];
}

export const csiStorageCapacities: Resource = defineResource<CSIStorageCapacity>({
  type: CSIStorageCapacities,
  requiresResourceVersion: true,
  validate: validateCapacity,
});
