import { Cell } from "./cell";
import type { ApiError } from "./types";

/** A refusal from the server. The status is 0 if no answer came at all. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    reason: string,
    /** Decide by this, and never by the words. A proxy's answer has none. */
    readonly code?: ApiError["code"],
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

/** Returns the answer's text. The request is a POST if it has a body, and otherwise a GET. */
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
  let code: ApiError["code"] | undefined;
  try {
    const said = JSON.parse(text) as Partial<ApiError>;
    reason = said.error ?? reason;
    code = said.code;
  } catch {
    // The answer is not JSON, so it is a proxy's own page.
  }
  throw new Refusal(response.status, reason, code);
}

/** A path with its variable parts escaped: path`nodes/${name}/why`. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** Rises after each command, so that every view reads again at once. */
export const commands = new Cell(0);
