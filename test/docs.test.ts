import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const PAGES = readdirSync(join(ROOT, "docs"))
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);

const proseOf = (page) => readFileSync(join(ROOT, page), "utf8").replace(/^```.*?^```$/gms, "");

function linksOf(page) {
  const targets = [
    ...proseOf(page)
      .replace(/`[^`\n]*`/g, "code")
      .matchAll(/\]\(([^)\s]+)\)/g),
  ].map(([, target]) => target);
  return targets
    .filter((target) => !target.includes("://"))
    .map((target) => {
      const [path, anchor] = target.split("#");
      return { file: path ? relative(ROOT, join(ROOT, dirname(page), path)) : page, anchor };
    });
}

function anchorsOf(page) {
  const headings = [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) => heading);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test.each(["README.md", ...PAGES])("every link in %s leads somewhere", (page) => {
  const isBroken = ({ file, anchor }) => !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor));
  expect(linksOf(page).filter(isBroken)).toEqual([]);
});

test("the README leads to every page", () => {
  expect(linksOf("README.md").map(({ file }) => file)).toEqual(expect.arrayContaining(PAGES));
});
