// The fleet's layout joined to its states, and searched.

import type { Incident, Kind, Layout, Overview, Place } from "../../api/types";
import { type Standing, standingOf } from "../../parts/badges";
import { naturally } from "../../text/format";

// A larger rack, such as all the nodes that the inventory does not place, is shown in pieces.
const LARGEST_RACK = 72;
const PIECE = 32;

export interface Spot extends Place, Kind {
  name: string;
  /** What a search looks through. */
  words: string;
}

export interface Rack {
  key: string;
  hall: string;
  label: string;
  spots: Spot[];
}

export function racksOf({ racks, kinds }: Layout): Rack[] {
  const sorted = [...racks].sort(
    (a, b) => +!a.hall - +!b.hall || naturally(a.hall, b.hall) || naturally(a.rack, b.rack),
  );
  return sorted.flatMap(({ hall, rack, nodes }) => {
    const spots = nodes.map(({ name, slot, kind }): Spot => {
      const { model = "", partition = "", gpus = 0 } = kinds[kind] ?? {};
      const words = `${name} ${hall}/${rack} ${model} ${partition}`.toLowerCase();
      return { name, hall, rack, slot, model, partition, gpus, words };
    });
    spots.sort((a, b) => naturally(a.slot, b.slot) || naturally(a.name, b.name));
    const key = `${hall}/${rack}`;
    if (spots.length <= LARGEST_RACK) return { key, hall, label: rack || "No rack", spots };
    return Array.from({ length: Math.ceil(spots.length / PIECE) }, (_, index) => {
      const piece = spots.slice(index * PIECE, (index + 1) * PIECE);
      return { key: `${key}/${index + 1}`, hall, label: `${piece[0]?.name ?? ""}…`, spots: piece };
    });
  });
}

export interface Trouble {
  standing: Standing;
  incident?: Incident;
  note: string;
}

/** By node. One that is absent is in service. */
export function troublesOf(fleet: Overview): Map<string, Trouble> {
  const troubles = new Map<string, Trouble>();
  for (const { kind, scope, actor, reason } of fleet.suspensions) {
    if (kind === "exclusion" && scope.startsWith("node:"))
      troubles.set(scope.slice("node:".length), { standing: "excluded", note: `Excluded by ${actor}: ${reason}` });
  }
  for (const name of fleet.stale) troubles.set(name, { standing: "unwatched", note: "Its agent is silent" });
  for (const name of fleet.blind) troubles.set(name, { standing: "unwatched", note: "Its log cannot be read" });
  for (const name of fleet.missing) troubles.set(name, { standing: "unwatched", note: "No agent has enrolled" });
  for (const incident of fleet.incidents)
    troubles.set(incident.node, { standing: standingOf(incident.state, true), incident, note: incident.summary });
  return troubles;
}

export interface Filter {
  search: string;
  state: string;
  hall: string;
  rack: string;
  partition: string;
}

export function matcher(filter: Filter, troubles: Map<string, Trouble>): (spot: Spot) => boolean {
  const terms = filter.search.toLowerCase().split(/\s+/).filter(Boolean);
  return (spot) => {
    const trouble = troubles.get(spot.name);
    const standing = trouble?.standing ?? "in-service";
    if (filter.state && (filter.state === "troubled" ? !trouble : filter.state !== standing)) return false;
    if ((filter.hall && filter.hall !== spot.hall) || (filter.partition && filter.partition !== spot.partition))
      return false;
    const fault = trouble ? `${trouble.incident?.signature ?? ""} ${trouble.note}`.toLowerCase() : "";
    return terms.every((term) => spot.words.includes(term) || fault.includes(term));
  };
}
