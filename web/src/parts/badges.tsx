import type { ComponentChildren, JSX } from "preact";
import { now } from "../api/live";
import type { NodeState } from "../api/types";
import { href } from "../router";
import { capital, clock, day, span } from "../text/format";
import { inConsoleTerms } from "../text/steps";
import type { Tone } from "./layout";

/** A node's state, with three that the API gives apart: a fault while in service, a silent agent, and an exclusion. */
export type Standing = NodeState | "suspect" | "unwatched" | "excluded";

/** Each has a mark, so that none depends on colour. */
export const STANDINGS: Record<Standing, { label: string; mark: string }> = {
  "in-service": { label: "In service", mark: "" },
  suspect: { label: "In service, with a fault", mark: "!" },
  unwatched: { label: "Unwatched", mark: "?" },
  excluded: { label: "Excluded", mark: "E" },
  cordoned: { label: "Cordoned", mark: "C" },
  draining: { label: "Draining", mark: "D" },
  repairing: { label: "Repairing", mark: "R" },
  validating: { label: "Validating", mark: "V" },
  "awaiting-technician": { label: "Awaiting technician", mark: "T" },
  "burn-in": { label: "Burn-in", mark: "B" },
  retired: { label: "Retired", mark: "×" },
  "powered-down": { label: "Powered down", mark: "P" },
  deleted: { label: "Deleted from the scheduler", mark: "–" },
  removed: { label: "Removed", mark: "–" },
};

export function standingOf(state: NodeState, hasFault: boolean): Standing {
  return state === "in-service" && hasFault ? "suspect" : state;
}

export function Mark({ standing }: { standing: Standing }): JSX.Element {
  return (
    <span class={`cell ${standing}`} aria-hidden="true">
      {STANDINGS[standing].mark}
    </span>
  );
}

export function State({ standing }: { standing: Standing }): JSX.Element {
  return (
    <span class="state">
      <Mark standing={standing} />
      {STANDINGS[standing].label}
    </span>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

const TONES: [Tone, string[]][] = [
  ["good", ["pass", "passed", "succeeded", "healthy", "done", "up"]],
  ["bad", ["fail", "failed", "faulty", "down", "missing"]],
  ["warn", ["unknown", "inconclusive", "degraded", "awaiting-approval", "awaiting-technician", "open", "disabled"]],
  ["info", ["running", "waiting", "queued", "application", "repairing", "validating"]],
];

export function toneOf(word: string): Tone {
  return TONES.find(([, words]) => words.includes(word))?.[0] ?? "plain";
}

/** One of the API's words for how something went. */
export function Word({ word }: { word: string }): JSX.Element {
  return <Badge tone={toneOf(word)}>{capital(word.replaceAll("-", " "))}</Badge>;
}

export function NodeLink({ name }: { name: string }): JSX.Element {
  return (
    <a class="name" href={href("nodes", name)}>
      {name}
    </a>
  );
}

/** "5 min ago" or "in 2 h". */
export function When({ time }: { time: string }): JSX.Element {
  const ahead = Date.parse(time) - now();
  return (
    <time dateTime={time} title={`${day(time)}, ${clock(time)}`}>
      {ahead > 500 ? `in ${span(ahead)}` : `${span(-ahead)} ago`}
    </time>
  );
}

/** What a node waits for, in the console's terms, and linked if it is an answer or a ticket. */
export function Awaited({ text }: { text: string }): JSX.Element {
  const [, before, kind, id] = /^(.* )(repair|ticket) (\d+)$/.exec(text) ?? [];
  if (id === undefined) return <>{inConsoleTerms(text)}</>;
  return (
    <>
      {before}
      <a href={href(kind === "repair" ? "approvals" : "tickets", id)}>
        {kind} {id}
      </a>
    </>
  );
}
