// Prints, for each of several cold loads, the milliseconds until the fleet view is usable. bench/console.py runs this.
// usage: node timing.js ADDRESS NODE RUNS
/* global document, MutationObserver, requestAnimationFrame, performance, window, setTimeout, Event */
import { chromium } from "@playwright/test";
import { argv, stdout } from "node:process";
import { launchOptions } from "./browser.js";

const [address, node, runs] = argv.slice(2);

function install() {
  // When the frame that has all of these has been drawn.
  window.drawn = (...selectors) =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (!selectors.every((each) => document.querySelector(each))) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
      });
      observer.observe(document, { childList: true, subtree: true });
    });
  window.loaded = window.drawn(".attention a", ".stats", ".racks a.cell", "input[type=search]");
}

async function search(name) {
  const input = document.querySelector("input[type=search]");
  const found = window.drawn(`td a[href$="/${name}"]`);
  const began = performance.now();
  input.value = name;
  input.dispatchEvent(new Event("input"));
  return (await found) - began;
}

const browser = await chromium.launch(launchOptions);
const times = [];
while (times.length < Number(runs)) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
  await page.addInitScript(install);
  await page.goto(address, { waitUntil: "commit" });
  times.push({ load: await page.evaluate(() => window.loaded), search: await page.evaluate(search, node) });
  await page.close();
}
await browser.close();
stdout.write(JSON.stringify(times));
