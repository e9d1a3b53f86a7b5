import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/browser.js";

export default defineConfig({
  testDir: "tests",
  outputDir: "../build/playwright",
  reporter: "list",
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 40_000 },
  use: { launchOptions, actionTimeout: 40_000, viewport: { width: 1360, height: 900 } },
});
