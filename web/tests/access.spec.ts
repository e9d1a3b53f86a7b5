import { expect } from "@playwright/test";
import { askedOf, test } from "./site";

test("a wrong token and a program's token are turned away", async ({ page, site }) => {
  await page.goto(site.url);
  for (const [token, reason] of [
    ["0123456789abcdef0123", "does not know that token"],
    ["tökén", "does not know that token"],
    [site.tokens.enrol, "a program's"],
  ] as const) {
    await page.getByLabel("Token").fill(token);
    await page.getByRole("button", { name: "Sign in" }).click();
    await expect(page.getByRole("alert")).toContainText(reason);
  }
});

test("a link's token leaves the address, lasts through a reload, and ends at sign-out", async ({
  page,
  site,
  open,
}) => {
  await open("viewer", "fleet?q=gpu01");
  expect(page.url()).toBe(`${site.url}/#/fleet?q=gpu01`);
  await page.reload();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.reload();
  await expect(page.getByLabel("Token")).toBeVisible();
});

test("a viewer is offered no command", async ({ page, site, open }) => {
  const views = {
    [`approvals/${await askedOf(site, "gpu150")}`]: "An operator can answer this",
    fleet: "Needs a person",
    "nodes/gpu150": "Timeline",
    incidents: "Open incidents",
    "tickets/1": "Steps",
    fabric: "Bandwidth by payload",
    policy: "In force",
  };
  for (const [view, text] of Object.entries(views)) {
    await open("viewer", view);
    await expect(page.getByText(text).first()).toBeVisible();
    await expect(page.getByRole("button", { name: /…$|^Approve|^Done|^Replay|^Resume/ })).toHaveCount(0);
  }
});

test("the server refuses a viewer whose page offers a command, and the page shows why", async ({
  page,
  site,
  open,
}) => {
  const id = await askedOf(site, "gpu150");
  await page.route("**/whoami", (route) =>
    route.fulfill({ json: { role: "viewer", may: ["POST /api/v1/repairs/{id}/approve"] } }),
  );
  await open("viewer", `approvals/${id}`);
  await page.getByRole("button", { name: "Approve reboot" }).click();
  await expect(page.getByRole("alert")).toHaveText("This needs the role of operator or above, and yours is viewer.");
  expect(await askedOf(site, "gpu150")).toBe(id);
});

test("a link with a wrong token leaves the stored session alone", async ({ page, open }) => {
  await open("viewer", "fleet");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  await page.evaluate(() => location.assign("#/fleet?token=wrong"));
  await expect(page.getByRole("alert")).toContainText("does not know that token");
  await page.reload();
  await expect(page.getByRole("button", { name: "Sign out" })).toBeVisible();
});
