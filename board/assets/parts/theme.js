// Light or dark: the system's choice, until a person picks the other.
import { preferred, Store } from "../lib/store.js";

const system = matchMedia("(prefers-color-scheme: dark)");
const chosen = preferred("theme", "");
const systemTheme = () => (system.matches ? "dark" : "light");

export const theme = new Store("");

function apply() {
  const name = chosen.value || systemTheme();
  document.documentElement.dataset.theme = name;
  theme.set(name);
}

export function toggleTheme() {
  const next = theme.value === "dark" ? "light" : "dark";
  chosen.set(next === systemTheme() ? "" : next);
}

system.addEventListener("change", apply);
chosen.listen(apply);
apply();
