import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      {
        // `await using` is newer than Node 20.
        oxc: { target: "node20" },
        test: {
          name: "quick",
          // Tests of the public library import it by name, and get the built package as users do.
          server: { deps: { external: [/\/dist\//] } },
          include: ["src/**/*.test.ts", "test/**/*.test.ts", "examples/**/*.test.ts"],
          exclude: ["test/system/**"],
          // Clusters share no state, so test files can share one loaded copy of the source.
          isolate: false,
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: "system",
          include: ["test/system/**/*.test.ts"],
          fileParallelism: false,
          testTimeout: 240_000,
          hookTimeout: 240_000,
        },
      },
    ],
  },
});
