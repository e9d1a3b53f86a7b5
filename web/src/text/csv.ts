export type Row = (string | number | null)[];

// A spreadsheet runs a cell that starts with one of these, even in quotes and after blanks. Where its locale parts
// cells by semicolons or tabs, it also starts one after each of those.
const FORMULA = /(?<=^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

function cell(value: Row[number]): string {
  if (typeof value !== "string") return String(value ?? "");
  return `"${value.replace(FORMULA, "'").replaceAll('"', '""')}"`;
}

/** With the mark by which Excel knows UTF-8. */
export function toCsv(rows: Row[]): string {
  return `\uFEFF${rows.map((row) => row.map(cell).join(",")).join("\r\n")}\r\n`;
}
