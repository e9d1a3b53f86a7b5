import { Cell } from "./api/cell";

/** A view's address, after the "#": /nodes/n1?range=7d */
export interface Address {
  parts: string[];
  query: URLSearchParams;
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function current(): Address {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  return { parts: path.split("/").filter(Boolean).map(decoded), query: new URLSearchParams(query.join("?")) };
}

export const address = new Cell(current());
addEventListener("hashchange", () => (address.value = current()));

export function href(...parts: (string | number)[]): string {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

/** The present view with some of its query changed. An empty value removes its key. */
export function hrefWith(changes: Record<string, string>): string {
  const query = new URLSearchParams(address.value.query);
  for (const [key, value] of Object.entries(changes)) {
    if (value) query.set(key, value);
    else query.delete(key);
  }
  return href(...address.value.parts) + (query.toString() && `?${query.toString()}`);
}

/** Goes there, with no new step in the browser's history. */
export function replace(target: string): void {
  history.replaceState(null, "", target);
  address.value = current();
}

export function parameter(key: string): string {
  return address.value.query.get(key) ?? "";
}
