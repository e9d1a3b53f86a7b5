import { useEffect, useRef, useState } from "preact/hooks";
import { Cell } from "./cell";
import { Refusal, commands, reasonOf } from "./client";
import { fetchText } from "./session";

const PAGE = 1000;
const PATIENCE_MS = 15_000;
const HIDDEN_EVERY_MS = 15_000;

export interface Live<T> {
  /** The last answer, which stays while the controller cannot be reached. */
  data?: T;
  error?: Refusal;
}

export interface Options<T> {
  /** Seconds between reads; Infinity reads once. */
  every?: number;
  /** For a list that is to be read to its end: an item's place in it. */
  after?: (item: T extends (infer Item)[] ? Item : never) => string | number;
  /** It is read again when this changes. */
  version?: string | number;
}

/** The controller's clock less the browser's. */
export const skew = new Cell(0);

export function now(): number {
  return Date.now() + skew.value;
}

/** A whole list, page by page. */
export async function readAll<Item>(
  path: string,
  after: (item: Item) => string | number,
  signal?: AbortSignal,
): Promise<Item[]> {
  const all: Item[] = [];
  for (let more = ""; ;) {
    const page = JSON.parse(await fetchText(path + more, signal ? { signal } : {})) as Item[];
    all.push(...page);
    const last = page.at(-1);
    if (last === undefined || page.length < PAGE) return all;
    more = `${path.includes("?") ? "&" : "?"}after=${encodeURIComponent(after(last))}`;
  }
}

/** Keeps reading a path. A slow answer is asked for less often, and so is any while the page is hidden. */
export function useLive<T>(path: string | null, { every = 2, after, version }: Options<T> = {}): Live<T> {
  const [state, setState] = useState<Live<T> & { path?: string }>({});
  const placeOf = useRef(after);

  useEffect(() => {
    if (path === null) return;
    let timer: number | undefined;
    let current: AbortController | undefined;
    let last: string | undefined;

    const read = async (): Promise<void> => {
      clearTimeout(timer);
      current?.abort();
      const own = (current = new AbortController());
      const began = performance.now();
      const deadline = setTimeout(() => own.abort(), PATIENCE_MS);
      let wait = every * 1000;
      try {
        const text = placeOf.current
          ? JSON.stringify(await readAll(path, placeOf.current, own.signal))
          : await fetchText(path, { signal: own.signal });
        if (own === current && text !== last) setState({ path, data: JSON.parse((last = text)) as T });
      } catch (thrown) {
        const error = thrown instanceof Refusal ? thrown : new Refusal(0, reasonOf(thrown));
        if (own === current) setState((old) => ({ ...(old.path === path && old), path, error }));
        last = undefined;
        wait = Math.min(wait, 2000);
      }
      clearTimeout(deadline);
      if (own !== current || wait === Infinity) return;
      wait = Math.max(wait, 4 * Math.min(performance.now() - began, 2500), document.hidden ? HIDDEN_EVERY_MS : 0);
      timer = window.setTimeout(() => void read(), wait);
    };
    const again = (): void => {
      if (!document.hidden && every !== Infinity) void read();
    };

    void read();
    const unwatch = commands.watch(again);
    document.addEventListener("visibilitychange", again);
    return () => {
      clearTimeout(timer);
      current?.abort();
      current = undefined;
      unwatch();
      document.removeEventListener("visibilitychange", again);
    };
  }, [path, every, version]);

  return state.path === path ? state : {};
}

export function byId(item: { id: number }): number {
  return item.id;
}
