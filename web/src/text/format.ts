import type { Component, Place } from "../api/types";

const formats = [0, 1, 2].map((digits) => new Intl.NumberFormat("en-US", { maximumFractionDigits: digits }));

/** With fewer decimals the larger it is. */
export function figure(value: number): string {
  const size = Math.abs(value);
  return formats[size >= 100 ? 0 : size >= 1 ? 1 : 2]?.format(value) ?? "";
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${figure(count)} ${count === 1 ? noun : plural}`;
}

/** Rounded down, so that only all is 100%. */
export function percent(part: number, whole: number): string {
  return whole === 0 ? "–" : `${Math.floor((part / whole) * 1000 + 1e-9) / 10}%`;
}

export function span(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  const rest = (count: number, unit: string): string => (count > 0 ? ` ${count} ${unit}` : "");
  if (seconds < 60) return `${seconds} s`;
  if (minutes < 60) return `${minutes} min`;
  if (hours < 48) return `${hours} h${rest(minutes % 60, "min")}`;
  return `${Math.floor(hours / 24)} d${rest(hours % 24, "h")}`;
}

const clocks = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const dates = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });

export function clock(time: string | number): string {
  return clocks.format(new Date(time));
}

export function day(time: string | number): string {
  return dates.format(new Date(time));
}

export function size(bytes: number): string {
  const power = Math.max(0, Math.min(3, Math.floor(Math.log2(bytes) / 10)));
  return `${figure(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power] ?? ""}`;
}

export function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function sentence(text: string): string {
  return /[.?!]$/.test(text) || !text ? capital(text) : `${capital(text)}.`;
}

export function placeOf({ hall, rack, slot }: Place): string {
  return [hall && `hall ${hall}`, rack && `rack ${rack}`, slot && `slot ${slot}`].filter(Boolean).join(", ");
}

const KINDS: Record<string, string> = { gpu: "GPU", cpu: "CPU", pcie: "PCIe", nvswitch: "NVSwitch" };

export function partOf({ kind, name, pci }: Component): string {
  const label = kind === "network" && name ? name : `${KINDS[kind] ?? capital(kind)} ${name}`.trim();
  return pci === null ? label : name ? `${label} (${pci})` : `${label} ${pci}`;
}

/** "n1, n2 and 7 more". */
export function someOf(names: string[], most = 3): string {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${figure(rest)} more` : "");
}

const collator = new Intl.Collator("en", { numeric: true });

/** Puts n2 before n10. */
export function naturally(a: string, b: string): number {
  return collator.compare(a, b);
}

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
