import { type FieldErrors, invalidIf } from "../../validation/fields.ts";

export function noBacksteps(path: string, filePath: string): FieldErrors {
  return invalidIf(
    filePath.includes("..") && filePath.split("/").includes(".."),
    path,
    filePath,
    "must not contain '..'",
  );
}

/** A path that stays inside the directory that it is joined to. */
export function descendingPath(path: string, filePath: string): FieldErrors {
  return [
    ...invalidIf(filePath.startsWith("/"), path, filePath, "must be a relative path"),
    ...noBacksteps(path, filePath),
  ];
}

/** A file in a volume that the node writes. The node keeps names that start with `..` for its atomic updates. */
export function projectedPath(path: string, filePath: string): FieldErrors {
  const isReserved = filePath.startsWith("..") && !filePath.startsWith("../");
  return [...descendingPath(path, filePath), ...invalidIf(isReserved, path, filePath, "must not start with '..'")];
}

export function fileMode(path: string, mode: number | undefined): FieldErrors {
  const isWrong = mode !== undefined && (mode < 0 || mode > 0o777);
  return invalidIf(isWrong, path, mode, "must be a number between 0 and 0777 (octal), both inclusive");
}
