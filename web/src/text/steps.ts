/** A ticket's instructions as steps, with the command that ends it put in the console's terms. */
export function stepsOf(instructions: string): string[] {
  return instructions
    .replace(/run 'gpumend done \d+'/, "press Done")
    .replace(/\. (?=[A-Z]|gpumend )/g, ".\n")
    .split("\n")
    .filter(Boolean);
}
