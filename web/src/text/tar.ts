const BLOCK = 512;
const LONGEST_NAME = 100;

function header(name: string, size: number): Uint8Array<ArrayBuffer> {
  const block = new Uint8Array(BLOCK);
  const put = (at: number, text: string, room = text.length): void => {
    new TextEncoder().encodeInto(text, block.subarray(at, at + room));
  };
  const octal = (value: number, digits: number): string => value.toString(8).padStart(digits, "0");
  put(0, name, LONGEST_NAME);
  for (const at of [100, 108, 116]) put(at, octal(at === 100 ? 0o644 : 0, 7));
  put(124, octal(size, 11));
  put(136, octal(0, 11));
  put(148, " ".repeat(8));
  put(156, "0");
  put(257, "ustar\u000000");
  const sum = block.reduce((total, byte) => total + byte, 0);
  put(148, `${octal(sum, 6)}\0 `);
  return block;
}

/** The API takes one file, and an archive keeps the files' names. */
export function tarOf(files: File[]): Blob {
  const padding = (size: number): Uint8Array<ArrayBuffer> => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);
  const members = files.flatMap((file) => [header(file.name, file.size), file, padding(file.size)]);
  return new Blob([...members, new Uint8Array(2 * BLOCK)]);
}
