import { expect, test } from "@playwright/test";
import { toCsv } from "../src/text/csv";
import { percent, span } from "../src/text/format";
import { stepsOf } from "../src/text/steps";

test("no cell of an export can start a formula", () => {
  for (const text of ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1", '"=1', "a;=1", "a\t@b", "a\n=1"]) {
    const cells = toCsv([[text]])
      .slice(1)
      .split(/[;\t\r\n]/);
    for (const cell of cells) expect(cell.replace(/^["\s]+/, ""), text).not.toMatch(/^[=+\-@＝]/);
  }
  expect(toCsv([["gpu-01", 'a "b", c', -3, null]])).toBe('\uFEFF"gpu-01","a ""b"", c",-3,\r\n');
});

test("only all is 100%, and a span has at most two units", () => {
  expect([percent(99_999, 100_000), percent(7, 7), percent(0, 0)]).toEqual(["99.9%", "100%", "–"]);
  expect([-5, 59_400, 59_600, 3_600_000, 5_400_000, 180_000_000].map(span)).toEqual([
    "0 s",
    "59 s",
    "1 min",
    "1 h",
    "1 h 30 min",
    "2 d 2 h",
  ]);
});

test("instructions are parted between sentences, and not inside an address", () => {
  expect(
    stepsOf("Examine GPU 0000:5d:00.0. Reseat it. gpumend has disabled a port. Then run 'gpumend done 7'."),
  ).toEqual(["Examine GPU 0000:5d:00.0.", "Reseat it.", "gpumend has disabled a port.", "Then press Done."]);
});
