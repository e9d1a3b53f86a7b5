/** The controller's words, which name commands where the console has buttons. */
export function inConsoleTerms(text: string): string {
  return text
    .replace(/run 'gpumend done \d+'/, "press Done")
    .replace(/until 'gpumend why [^']*' says/, "until this page says")
    .replace("run 'gpumend repair' or 'gpumend release'", "repair or release it");
}

/** A ticket's instructions as steps. */
export function stepsOf(instructions: string): string[] {
  return inConsoleTerms(instructions)
    .replace(/\. (?=[A-Z]|gpumend )/g, ".\n")
    .split("\n")
    .filter(Boolean);
}
