const AGE_UNITS = [
  { suffix: "d", seconds: 86_400 },
  { suffix: "h", seconds: 3600 },
  { suffix: "m", seconds: 60 },
];
const GIBIBYTE = 2 ** 30;
const MEBIBYTE = 2 ** 20;

export const formatNumber = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;

export function counted(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function ageOf(atMs: number): string {
  const seconds = Math.max((Date.now() - atMs) / 1000, 0);
  const unit = AGE_UNITS.find((each) => seconds >= each.seconds) ?? { suffix: "s", seconds: 1 };
  return `${Math.floor(seconds / unit.seconds)}${unit.suffix}`;
}

export function formatCpu(millicores: number): string {
  return millicores < 1000 ? `${millicores}m` : counted(millicores / 1000, "core");
}

export function formatMemory(bytes: number): string {
  return bytes < GIBIBYTE ? `${formatNumber(bytes / MEBIBYTE)} MiB` : `${formatNumber(bytes / GIBIBYTE)} GiB`;
}

/** Without their registries and paths, which rarely tell two images apart. */
export function shortImages(images: readonly string[]): string {
  return images.map((image) => image.slice(image.lastIndexOf("/") + 1)).join(", ");
}

/** Keeps the items in whose text every word of the filter appears. */
export function matching<T>(items: readonly T[], filter: string, textOf: (item: T) => string): readonly T[] {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return items;
  return items.filter((item) => {
    const text = textOf(item).toLowerCase();
    return words.every((word) => text.includes(word));
  });
}
