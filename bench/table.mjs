export function formatNumber(value) {
  return value.toLocaleString("en-US", { maximumFractionDigits: value < 20 ? 1 : 0 });
}

/** Markdown. A cell is text or a number. */
export function table(heading, rows) {
  const cells = [heading, ...rows].map((row) =>
    row.map((cell) => (typeof cell === "number" ? formatNumber(cell) : cell)),
  );
  const widths = heading.map((_, column) => Math.max(3, ...cells.map((row) => row[column].length)));
  const [first, ...rest] = cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column])));
  const rule = widths.map((width) => "-".repeat(width));
  return [first, rule, ...rest].map((row) => `| ${row.join(" | ")} |`).join("\n");
}

/**
 * Flotilla's figures beside Kubernetes', if those were taken. `figures` gives each one's label and the least ratio that
 * is aimed for. Of a rate more is better, and of anything else less.
 */
export function comparison(figures, flotilla, kubernetes) {
  if (kubernetes === undefined) {
    return table(
      ["", "Flotilla"],
      Object.entries(figures).map(([name, { label }]) => [label, flotilla[name]]),
    );
  }
  const rows = Object.entries(figures).map(([name, { label, isRate, target }]) => {
    const ratio = isRate ? flotilla[name] / kubernetes[name] : kubernetes[name] / flotilla[name];
    return [label, kubernetes[name], flotilla[name], ratio, ratio >= target ? target : `${target} (missed)`];
  });
  return table(["", "Kubernetes 1.34", "Flotilla", "Times better", "Target"], rows);
}
