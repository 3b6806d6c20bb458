const HOST_LABEL = "[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?";
const REGISTRY = `(?:${HOST_LABEL}(?:\\.${HOST_LABEL})*|\\[[a-fA-F0-9:]+\\])(?::[0-9]+)?`;
const PATH_PART = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
const DIGEST = "sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128}";
const REFERENCE = new RegExp(
  `^((?:${REGISTRY}/)?${PATH_PART}(?:/${PATH_PART})*)(?::(\\w[\\w.-]{0,127}))?(?:@(${DIGEST}))?$`,
);
const IMAGE_ID = /^[a-f0-9]{64}$/;
const MAX_NAME_LENGTH = 255;
/** Longer than a name, a tag and a digest, each at its longest. */
const MAX_REFERENCE_LENGTH = 1024;

/** `latest` moves, so it is pulled every time. No tag means `latest`, unless a digest pins the image. */
export function defaultPullPolicy(image = ""): string {
  const match = image.length > MAX_REFERENCE_LENGTH || IMAGE_ID.test(image) ? null : REFERENCE.exec(image);
  const [, name, tag, digest] = match ?? [];
  if (name === undefined || name.length > MAX_NAME_LENGTH) return "IfNotPresent";
  const isLatest = tag === "latest" || (tag === undefined && digest === undefined);
  return isLatest ? "Always" : "IfNotPresent";
}
