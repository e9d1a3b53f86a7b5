import { Cell } from "./api/cell";

export const THEMES = ["system", "light", "dark"] as const;
export type Theme = (typeof THEMES)[number];

const KEY = "gpumend.theme";
const darkness = matchMedia("(prefers-color-scheme: dark)");

export const theme = new Cell<Theme>(THEMES.find((each) => each === localStorage.getItem(KEY)) ?? "system");
/** What the choice comes to. */
export const shade = new Cell("");

function apply(): void {
  const chosen = theme.value === "system" ? (darkness.matches ? "dark" : "light") : theme.value;
  document.documentElement.dataset.theme = chosen;
  shade.value = chosen;
}

theme.watch((value) => {
  localStorage.setItem(KEY, value);
  apply();
});
darkness.addEventListener("change", apply);
apply();
