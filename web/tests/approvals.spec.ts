import { expect } from "@playwright/test";
import type { Repair } from "../src/api/types";
import { askedOf, commandsOf, test, xid } from "./site";

test("an operator signs in, sees the facts and approves; a double click acts once", async ({ page, site }) => {
  const id = await askedOf(site, "gpu005");
  await page.goto(`${site.url}/#/approvals/${id}`);
  await page.getByLabel("Token").fill(` ${site.tokens.operator} `);
  await page.keyboard.press("Enter");

  const request = page.getByRole("region", { name: "Reboot gpu005?" });
  await expect(request).toContainText(/Local data\s*Kept/);
  await expect(request).toContainText(/\d GPU-hours\s*1 running job/);
  await expect(request).toContainText(/3 h \d+ min left/);
  await expect(page.getByRole("region", { name: "Diagnosis and evidence" })).toContainText("79, GPU has fallen off");
  await expect(page.getByRole("region", { name: "Why this action" })).toContainText("has not earned autonomy");
  await expect(page.getByRole("region", { name: "Jobs at stake" })).toContainText("pretraining");

  const sent = commandsOf(page);
  await page.getByRole("button", { name: "Approve reboot" }).dblclick();
  await expect(page.getByText("Approved by operator")).toBeVisible();
  await expect(page.getByText("Succeeded")).toBeVisible();
  expect(sent).toEqual([`repairs/${id}/approve`]);
});

test("a rejected node stays out, is shown as stuck, and can be repaired from its page", async ({
  page,
  site,
  open,
}) => {
  await open("operator", `approvals/${await askedOf(site, "gpu042")}`);
  await page.getByRole("button", { name: "Reject…" }).click();
  await page.getByLabel("Reason").fill("the vendor wants it as it is");
  await page.getByRole("button", { name: "Reject", exact: true }).click();
  await expect(page.getByText("Outcome: rejected by operator")).toBeVisible();

  await page.getByRole("link", { name: "Fleet" }).click();
  await page.getByRole("link", { name: /Stuck gpu042/ }).click();
  await expect(page.getByRole("region", { name: "Status" })).toContainText("Cordoned");
  await expect(page.getByRole("region", { name: "Timeline" })).toContainText("the vendor wants it as it is");
  await page.getByRole("button", { name: "Repair…" }).click();
  await expect(page.getByRole("button", { name: "Order", exact: true })).toBeDisabled();
  await page.getByRole("radio", { name: /^power-cycle/ }).check();
  await page.getByRole("button", { name: "Order power-cycle" }).click();
  await expect(page.getByRole("region", { name: "Status" })).toContainText("In service");
});

test("losing data takes a typed confirmation", async ({ page, site, open }) => {
  const id = await askedOf(site, "gpu029");
  await open("operator", `approvals/${id}`);
  await expect(page.getByRole("list", { name: "Ladder" })).toContainText(
    /reboot tried\s*reprovision proposed\s*ticket/,
  );
  const sent = commandsOf(page);
  await page.getByRole("button", { name: "Approve reprovision…" }).dblclick();
  const confirm = page.getByRole("button", { name: "Approve and lose the data" });
  await page.getByLabel("To confirm").fill("wipe gpu028");
  await page.keyboard.press("Enter");
  await expect(confirm).toBeDisabled();
  expect(sent).toEqual([]);
  await page.getByLabel("To confirm").fill("wipe gpu029");
  await confirm.click();
  await expect(page.getByText("Approved by operator")).toBeVisible();
  expect(sent).toEqual([`repairs/${id}/approve`]);
});

test("a group is answered for those that were ticked, and a refusal names its node", async ({ page, site, open }) => {
  const taken = await askedOf(site, "gpu131");
  await open("operator", "approvals/gpu-off-bus/reboot");
  await page.getByLabel("Include gpu150").waitFor();
  for (const box of await page.getByRole("checkbox").all())
    await box.setChecked(/060|131/.test((await box.getAttribute("aria-label")) ?? ""));
  await page.getByRole("region", { name: "Reboot for" }).getByRole("link", { name: "gpu060" }).click();
  await expect(page.getByText("Reboot gpu060?")).toBeVisible();
  await page.goBack();
  await expect(page.getByLabel("Include gpu060")).toBeChecked();
  await expect(page.getByLabel("Include gpu150")).not.toBeChecked();
  await site.tell(`log gpu161 ${xid(79, "GPU has fallen off the bus.")}`);
  await expect(page.getByLabel("Include gpu161")).not.toBeChecked();

  await page.getByRole("button", { name: "Another action…" }).click();
  await page.getByRole("radio", { name: /^reprovision/ }).check();
  await expect(page.getByRole("button", { name: "Order reprovision" })).toBeDisabled();
  await page.getByRole("radio", { name: /^power-cycle/ }).check();
  await site.post(`repairs/${taken}/reject`, {});
  await page.getByRole("button", { name: "Order power-cycle" }).click();
  await expect(page.getByRole("alert")).toContainText(
    `Done for 1 of 2. Not for gpu131: repair ${taken} has already ended`,
  );

  const actions = async (node: string) => (await site.get<Repair[]>(`repairs?node=${node}`)).map((each) => each.action);
  expect(await actions("gpu060")).toEqual(["reboot", "power-cycle"]);
  for (const node of ["gpu131", "gpu150", "gpu161"]) expect(await actions(node)).toEqual(["reboot"]);
});
