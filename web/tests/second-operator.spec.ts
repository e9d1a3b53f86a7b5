// A dialog acts only on what was on the screen when it was opened.

import { expect } from "@playwright/test";
import type { Repair, Suspension, Ticket } from "../src/api/types";
import { askedOf, expectView, test, xid } from "./site";

const OFF_THE_BUS = xid(79, "GPU has fallen off the bus.");

test("an unticked repair stays so after Back, and after the page is loaded anew", async ({ page, site, open }) => {
  for (const node of ["gpu075", "gpu115"]) {
    await site.tell(`log ${node} ${OFF_THE_BUS}`);
    await askedOf(site, node);
  }
  await open("operator", "approvals/gpu-off-bus/reboot");
  const group = page.getByRole("region", { name: "Reboot for" });
  await group.getByRole("link", { name: "gpu075" }).click();
  await expect(page.getByText("Reboot gpu075?")).toBeVisible();
  await page
    .getByRole("link", { name: /^All \d+ together/ })
    .first()
    .click();
  await page.getByLabel("Include gpu115").uncheck();
  await page.goBack();
  await expect(page.getByText("Reboot gpu075?")).toBeVisible();
  await page.goBack();
  await expect(page.getByLabel("Include gpu075")).toBeChecked();
  await expect(page.getByLabel("Include gpu115")).not.toBeChecked();

  await page.goto("about:blank");
  await page.goBack();
  await expectView(page, "Approvals");
  await expect(page.getByLabel("Include gpu075")).toBeChecked();
  await expect(page.getByLabel("Include gpu115")).not.toBeChecked();
});

test("Reject and Another action do not undo an approval that came first", async ({ page, site, open }) => {
  // Their jobs are never evicted, so the approved repairs keep waiting.
  for (const [node, button, verb] of [
    ["gpu172", "Reject…", "Reject"],
    ["gpu188", "Another action…", "Order power-cycle"],
  ] as const) {
    await site.tell(`log ${node} ${OFF_THE_BUS}`);
    const id = await askedOf(site, node);
    await open("operator", `approvals/${id}`);
    await expect(page.getByText(`Reboot ${node}?`)).toBeVisible();
    await page.getByRole("button", { name: button }).click();
    if (verb !== "Reject") await page.getByRole("radio", { name: /^power-cycle/ }).check();
    await site.post(`repairs/${id}/approve`, {});
    await page.getByRole("button", { name: verb, exact: true }).click();
    await expect(page.getByRole("alert")).toContainText("is already waiting, on the authority of admin");
    expect(await site.get<Repair[]>(`repairs?node=${node}`)).toMatchObject([{ action: "reboot", state: "waiting" }]);
    await page.getByRole("button", { name: "Cancel" }).click();
  }
});

test("Pause does not shorten a pause that came first", async ({ page, site, open }) => {
  await open("operator", "incidents");
  await page.getByRole("button", { name: "Pause the fleet…" }).click();
  await page.getByLabel("For how long").selectOption("1h");
  await site.post("suspensions", { kind: "pause", reason: "a flood" });
  try {
    await page.getByRole("button", { name: "Pause", exact: true }).click();
    await expect(page.getByRole("alert")).toContainText("with no end (a flood)");
    expect(await site.get<Suspension[]>("suspensions")).toMatchObject([{ actor: "admin", until: null }]);
  } finally {
    await site.post("suspensions/end", { kind: "pause" });
  }
});

test("Repair notices a ticket that came meanwhile, and then warns of the technician", async ({ page, site, open }) => {
  const tickets = (): Promise<Ticket[]> => site.get<Ticket[]>("tickets?node=gpu155");
  const order = page.getByRole("button", { name: "Order power-cycle" });
  await open("operator", "nodes/gpu155");
  await page.getByRole("button", { name: "Repair…" }).click();
  await page.getByRole("radio", { name: /^power-cycle/ }).check();
  await site.post("nodes/gpu155/repair", { action: "ticket" });
  await expect.poll(tickets).toHaveLength(1);
  await order.click();
  await expect(page.getByRole("alert")).toContainText("has changed since you looked");
  await page.getByRole("button", { name: "Cancel" }).click();

  await expect(page.getByRole("region", { name: "Status" })).toContainText("a technician to finish", {
    ignoreCase: true,
  });
  await page.getByRole("button", { name: "Repair…" }).click();
  await page.getByRole("radio", { name: /^power-cycle/ }).check();
  await expect(page.getByRole("dialog")).toContainText("A technician may have their hands in it");
  await expect(order).toBeDisabled();
  await page.getByLabel("nobody is working on it").check();
  await order.click();
  await expect.poll(tickets).toMatchObject([{ state: "cancelled" }]);
});
