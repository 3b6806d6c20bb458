/** The page follows the system's theme until the user chooses one. */
const THEME_ITEM = "theme";

export function restoreTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME_ITEM) ?? "";
}

export function switchTheme(): void {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const shown = localStorage.getItem(THEME_ITEM) ?? systemTheme;
  localStorage.setItem(THEME_ITEM, shown === "dark" ? "light" : "dark");
  restoreTheme();
}
