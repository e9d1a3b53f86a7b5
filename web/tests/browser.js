import { existsSync } from "node:fs";
import { env } from "node:process";

const found = (env.PATH ?? "")
  .split(":")
  .map((folder) => `${folder}/chromium`)
  .find(existsSync);

/** For the system's Chromium, or the one that GPUMEND_CHROMIUM names. */
export const launchOptions = {
  executablePath: env.GPUMEND_CHROMIUM ?? found ?? "chromium",
  args: ["--disable-gpu", "--disable-quic"],
};
