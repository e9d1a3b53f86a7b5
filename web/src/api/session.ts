import { Cell } from "./cell";
import { Refusal, call, commands } from "./client";
import type { Identity } from "./types";

export type Session = Identity & { token: string };

const KEY = "gpumend.session";

export const session = new Cell<Session | null>(null);
/** Why the last session ended, if the user did not end it. */
export const farewell = new Cell("");

export async function signIn(token: string, remember: boolean): Promise<void> {
  if (!/^[!-~]+$/.test(token)) throw new Refusal(401, "that is not a token");
  const identity = JSON.parse(await call("whoami", { token })) as Identity;
  session.value = { token, ...identity };
  farewell.value = "";
  localStorage.removeItem(KEY);
  sessionStorage.removeItem(KEY);
  (remember ? localStorage : sessionStorage).setItem(KEY, JSON.stringify(session.value));
}

export function signOut(why = ""): void {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  farewell.value = why;
  session.value = null;
}

/** Takes up a stored session at once, even if the controller is away, and then asks what it may do now. */
export function resume(): void {
  const kept = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
  if (kept === null) return;
  try {
    const stored = JSON.parse(kept) as Session;
    if (!Array.isArray(stored.may)) return;
    session.value = stored;
    void send<Identity>("whoami").then(
      (identity) => session.value === stored && (session.value = { ...stored, ...identity }),
      () => undefined,
    );
  } catch {
    signOut();
  }
}

/** Whether the role may POST to a route, given as the OpenAPI file has it: "repairs/{id}/approve". */
export function may(route: string): boolean {
  return session.value?.may.includes(`POST /api/v1/${route}`) ?? false;
}

export async function fetchText(path: string, more: { body?: BodyInit; signal?: AbortSignal } = {}): Promise<string> {
  const token = session.value?.token ?? "";
  try {
    return await call(path, { token, ...more });
  } catch (error) {
    if (error instanceof Refusal && error.status === 401 && session.value?.token === token)
      signOut("Your token is no longer valid. Sign in again.");
    throw error;
  }
}

export async function send<T>(path: string, body?: BodyInit): Promise<T> {
  return JSON.parse(await fetchText(path, body === undefined ? {} : { body })) as T;
}

/** Changes something. It is never tried again by itself. */
export async function command<T>(path: string, body: object = {}): Promise<T> {
  try {
    return await send<T>(path, JSON.stringify(body));
  } catch (error) {
    if (error instanceof Refusal && error.status === 0)
      throw new Refusal(0, "the controller did not answer, and may or may not have done it. Look before you try again");
    throw error;
  } finally {
    commands.value += 1;
  }
}
