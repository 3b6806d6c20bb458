import { execFileSync } from "node:child_process";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

/**
 * Starts Chromium for a file's tests. The function that it gives opens a link in a new profile, and fails the test if
 * the page throws, breaks its content policy, or asks any other server for anything.
 */
export function useChromium() {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
    browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  });
  afterAll(() => browser?.close());

  return async (link, options = {}) => {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
    const faults = [];
    context.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(link).origin) faults.push(`asked for ${request.url()}`);
    });
    context.on("weberror", (error) => faults.push(String(error.error())));
    context.on("console", (message) => {
      if (/Content Security Policy|Trusted/i.test(message.text())) faults.push(message.text());
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const page = await context.newPage();
    await page.goto(link);
    return page;
  };
}
