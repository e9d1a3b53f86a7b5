import { Cell } from "./cell";

/** The server's own refusal, or, with the status 0, no answer at all. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    reason: string,
    /** The API's own name for it, such as "token-ended". */
    readonly code = "",
  ) {
    super(reason);
  }
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

interface Call {
  token: string;
  body?: BodyInit;
  signal?: AbortSignal;
}

/** The answer's text. With a body it is a POST. */
export async function call(path: string, { token, body, signal }: Call): Promise<string> {
  let response: Response;
  let text: string;
  try {
    response = await fetch(`api/v1/${path}`, {
      method: body === undefined ? "GET" : "POST",
      headers: { Authorization: `Bearer ${token}` },
      body: body ?? null,
      signal: signal ?? null,
    });
    text = await response.text();
  } catch {
    throw new Refusal(0, "the controller did not answer");
  }
  if (response.ok) return text;
  let reason = `the server answered ${response.status}`;
  let code = "";
  try {
    const said = JSON.parse(text) as { error?: string; code?: string };
    reason = said.error ?? reason;
    code = said.code ?? "";
  } catch {
    // A proxy's own page.
  }
  throw new Refusal(response.status, reason, code);
}

/** A path with its variable parts escaped: path`nodes/${name}/why`. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** Rises after each command, so that every view reads again at once. */
export const commands = new Cell(0);
