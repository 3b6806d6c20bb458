import { disallowed, required, tooLong } from "../../../api/field-errors.ts";
import { dnsSubdomainProblems } from "../../../api/names.ts";
import {
  type VolumeAttachment,
  type VolumeAttachmentSource,
  VolumeAttachments,
} from "../../../api/types/storage-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { validateCsiDriverName } from "../pods/spec/drivers.ts";
import { withMetadataKept } from "../status-only.ts";
import { storedOnly } from "../stored-only.ts";
import { type FieldErrors, present, unchanged, VALID, wellFormed } from "../validation/fields.ts";
import { atMostBytes } from "../validation/metadata.ts";
import { textBytesOf } from "./classes.ts";
import { defaultVolumeSources } from "./volume-sources.ts";
import { validateInlineVolumeSpec } from "./volumes.ts";

const MAX_METADATA_BYTES = 256 * 1024;
const MAX_ERROR_BYTES = 1024;

function withSourceDefaults(attachment: VolumeAttachment): VolumeAttachment {
  const { spec } = attachment;
  const inlineVolumeSpec = spec.source.inlineVolumeSpec && defaultVolumeSources(spec.source.inlineVolumeSpec);
  if (inlineVolumeSpec === spec.source.inlineVolumeSpec) return attachment;
  return { ...attachment, spec: { ...spec, source: { ...spec.source, inlineVolumeSpec } } };
}

function validateSource(
  path: string,
  { inlineVolumeSpec, persistentVolumeName: name }: VolumeAttachmentSource,
): FieldErrors {
  const exactlyOne = "must specify exactly one of inlineVolumeSpec and persistentVolumeName";
  if (name === undefined) {
    return inlineVolumeSpec
      ? validateInlineVolumeSpec(`${path}.inlineVolumeSpec`, inlineVolumeSpec)
      : [required(path, exactlyOne)];
  }
  if (inlineVolumeSpec) return [disallowed(path, exactlyOne)];
  return present(`${path}.persistentVolumeName`, name);
}

function validateNames({ attacher, source }: VolumeAttachment["spec"]): FieldErrors {
  return [
    ...validateCsiDriverName("spec.attacher", attacher),
    ...wellFormed("spec.source.persistentVolumeName", source.persistentVolumeName, dnsSubdomainProblems),
  ];
}

function validate({ spec }: VolumeAttachment, previous: VolumeAttachment | undefined): FieldErrors {
  return [
    ...present("spec.attacher", spec.attacher),
    ...validateSource("spec.source", spec.source),
    ...wellFormed("spec.nodeName", spec.nodeName, dnsSubdomainProblems),
    ...(previous ? unchanged("spec", spec, previous.spec) : validateNames(spec)),
  ];
}

function validateStatus({ status }: VolumeAttachment): FieldErrors {
  const isTooLarge = textBytesOf(status?.attachmentMetadata) > MAX_METADATA_BYTES;
  return [
    ...(isTooLarge ? [tooLong("status.attachmentMetadata", MAX_METADATA_BYTES)] : VALID),
    ...atMostBytes("status.attachError.message", status?.attachError?.message, MAX_ERROR_BYTES),
    ...atMostBytes("status.detachError.message", status?.detachError?.message, MAX_ERROR_BYTES),
  ];
}

/** Error codes belong to a feature that is off by default. */
function withoutErrorCodes(attachment: VolumeAttachment): VolumeAttachment {
  const { status } = attachment;
  if (status === undefined) return attachment;
  const [attachError, detachError] = [status.attachError, status.detachError].map(
    (error) => error && { ...error, errorCode: undefined },
  );
  return { ...attachment, status: { ...status, attachError, detachError } };
}

export const volumeAttachments: Resource = defineResource<VolumeAttachment>({
  type: VolumeAttachments,
  warnings: storedOnly("VolumeAttachments", "attaches no volumes"),
  requiresResourceVersion: true,
  defaults: withSourceDefaults,
  validate,
  status: {
    prepare: (attachment, previous) => withoutErrorCodes(withMetadataKept(attachment, previous)),
    validate: validateStatus,
  },
  deletion: { returnsObject: true },
  columns: [
    nameColumn,
    {
      name: "Attacher",
      format: "name",
      description: "The driver that attaches the volume.",
      cell: ({ spec }) => spec.attacher,
    },
    { name: "PV", description: "The volume.", cell: ({ spec }) => spec.source.persistentVolumeName ?? "" },
    { name: "Node", description: "The node that it is attached to.", cell: ({ spec }) => spec.nodeName },
    {
      name: "Attached",
      type: "boolean",
      description: "Whether that is done.",
      cell: ({ status }) => status?.attached ?? false,
    },
    ageColumn,
  ],
});
