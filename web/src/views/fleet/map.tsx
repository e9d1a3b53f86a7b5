import type { JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import type { Live } from "../../api/live";
import type { Layout, Overview } from "../../api/types";
import { Export, Select } from "../../parts/acting";
import { Mark, NodeLink, STANDINGS, type Standing, State } from "../../parts/badges";
import { Card, Empty, Loaded, Table } from "../../parts/layout";
import { href, hrefWith, parameter, replace } from "../../router";
import type { Row } from "../../text/csv";
import { counted, figure, groupBy, naturally, placeOf } from "../../text/format";
import { type Filter, type Rack, type Spot, type Trouble, matcher, racksOf, troublesOf } from "./racks";

// Past this many nodes, each rack is one tile.
const MOST_CELLS = 2500;

type Troubles = Map<string, Trouble>;

function RackOfCells({ rack, troubles, found }: { rack: Rack; troubles: Troubles; found: Set<Spot> }): JSX.Element {
  return (
    <div class="rack">
      <span title={rack.label}>{rack.label}</span>
      <div class={rack.spots.length > 8 ? "wide" : undefined}>
        {rack.spots.map((spot) => {
          const trouble = troubles.get(spot.name);
          const standing = trouble?.standing ?? "in-service";
          const label = `${spot.name}: ${STANDINGS[standing].label}${trouble ? `. ${trouble.note}` : ""}`;
          return (
            <a
              key={spot.name}
              href={href("nodes", spot.name)}
              class={`cell ${found.has(spot) ? standing : "filtered"}`}
              title={label}
              aria-label={label}
              // The keyboard stops only where there is something to see. The list has every node.
              tabIndex={found.has(spot) && (trouble || found.size <= 32) ? 0 : -1}
            >
              {found.has(spot) && STANDINGS[standing].mark}
            </a>
          );
        })}
      </div>
    </div>
  );
}

function RackTile({ rack, troubles }: { rack: Rack; troubles: Troubles }): JSX.Element {
  const standings = rack.spots.flatMap((spot) => troubles.get(spot.name)?.standing ?? []);
  const standing =
    standings.find((each) => !["unwatched", "excluded", "retired"].includes(each)) ?? standings[0] ?? "in-service";
  const kinds = [...groupBy(standings, (each) => STANDINGS[each].label.toLowerCase())];
  const counts = kinds.map(([word, all]) => `, ${all.length} ${word}`).join("");
  const label = `Rack ${rack.label}: ${counted(rack.spots.length, "node")}${counts}`;
  return (
    <a
      href={hrefWith({ rack: rack.key })}
      class={`cell tile ${standing}`}
      title={label}
      aria-label={label}
      tabIndex={standings.length > 0 ? 0 : -1}
    >
      {STANDINGS[standing].mark}
      {standings.length > 1 && standings.length}
    </a>
  );
}

function Halls({ racks, troubles, spots }: { racks: Rack[]; troubles: Troubles; spots: Spot[] }): JSX.Element {
  const found = new Set(spots);
  const shown = racks.filter((rack) => rack.spots.some((spot) => found.has(spot)));
  const tiled = shown.reduce((sum, rack) => sum + rack.spots.length, 0) > MOST_CELLS;
  return (
    <>
      {tiled && <p class="quiet">Each tile is a rack. Choose one, or search, to see its nodes.</p>}
      <div class="halls">
        {[...groupBy(shown, (rack) => rack.hall)].map(([hall, ofHall]) => (
          <div key={hall} class="hall">
            <h3>{hall ? `Hall ${hall}` : "No hall in the inventory"}</h3>
            <div class={tiled ? "racks tiled" : "racks"}>
              {ofHall.map((rack) =>
                tiled ? (
                  <RackTile key={rack.key} rack={rack} troubles={troubles} />
                ) : (
                  <RackOfCells key={rack.key} rack={rack} troubles={troubles} found={found} />
                ),
              )}
            </div>
          </div>
        ))}
      </div>
    </>
  );
}

function NodeList({ spots, troubles }: { spots: Spot[]; troubles: Troubles }): JSX.Element {
  return (
    <Table
      items={spots}
      keyOf={(spot) => spot.name}
      columns={[
        { label: "Node", kind: "tight", cell: ({ name }) => <NodeLink name={name} /> },
        {
          label: "State",
          kind: "tight",
          cell: ({ name }) => <State standing={troubles.get(name)?.standing ?? "in-service"} />,
        },
        { label: "Place", kind: "tight", cell: placeOf },
        { label: "Fault", cell: ({ name }) => troubles.get(name)?.note },
        { label: "Waits for", cell: ({ name }) => troubles.get(name)?.incident?.waiting_for },
      ]}
    />
  );
}

function rowsOf(spots: Spot[], troubles: Troubles): Row[] {
  return [
    ["node", "state", "hall", "rack", "slot", "model", "partition", "gpus", "signature", "fault", "waiting_for"],
    ...spots.map(({ name, hall, rack, slot, model, partition, gpus }) => {
      const { incident, note = "" } = troubles.get(name) ?? {};
      const fault = [incident?.signature ?? "", note, incident?.waiting_for ?? ""];
      return [name, incident?.state ?? "in-service", hall, rack, slot, model, partition, gpus, ...fault];
    }),
  ];
}

function Search({ value, only }: { value: string; only: Spot | undefined }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const jump = (event: KeyboardEvent): void => {
      if (event.key !== "/" || (event.target as Element).closest("input, textarea, select, dialog")) return;
      event.preventDefault();
      input.current?.focus();
    };
    addEventListener("keydown", jump);
    return () => removeEventListener("keydown", jump);
  }, []);
  return (
    <input
      ref={input}
      type="search"
      aria-label="Search"
      aria-keyshortcuts="/"
      placeholder="Search nodes, racks, faults  ( / )"
      value={value}
      onInput={(event) => replace(hrefWith({ q: event.currentTarget.value }))}
      onKeyDown={(event) => event.key === "Enter" && only && location.assign(href("nodes", only.name))}
    />
  );
}

function Narrow({ by, values }: { by: "hall" | "partition"; values: string[] }): JSX.Element | null {
  const named = [...new Set([...values, parameter(by)])].filter(Boolean).sort(naturally);
  if (named.length < 2 && !parameter(by)) return null;
  const options = [["", `All ${by}s`] as const, ...named.map((each) => [each, each] as const)];
  return (
    <Select
      bare
      label={by}
      value={parameter(by)}
      options={options}
      onChange={(to) => replace(hrefWith({ [by]: to }))}
    />
  );
}

function Legend({ total, troubles }: { total: number; troubles: Troubles }): JSX.Element {
  const counts = new Map<string, number>([["in-service", total - troubles.size]]);
  for (const { standing } of troubles.values()) counts.set(standing, (counts.get(standing) ?? 0) + 1);
  const chosen = parameter("state");
  const chip = (state: string, label: string, count: number, mark?: JSX.Element): JSX.Element | false =>
    (count > 0 || state === chosen) && (
      <button
        key={state}
        type="button"
        class="chip"
        aria-pressed={state === chosen}
        onClick={() => replace(hrefWith({ state: state === chosen ? "" : state }))}
      >
        {mark} {label} <strong>{figure(count)}</strong>
      </button>
    );
  return (
    <div class="row" role="group" aria-label="Filter by state">
      {Object.entries(STANDINGS).map(([state, { label }]) =>
        chip(state, label, counts.get(state) ?? 0, <Mark standing={state as Standing} />),
      )}
      {chip("troubled", "Any trouble", troubles.size)}
    </div>
  );
}

function Nodes({ fleet, layout }: { fleet: Overview; layout: Layout }): JSX.Element {
  const all = useMemo(() => racksOf(layout), [layout]);
  const troubles = useMemo(() => troublesOf(fleet), [fleet]);
  const [search, state, hall, rack, partition] = ["q", "state", "hall", "rack", "partition"].map(parameter);
  const filter = { search, state, hall, rack, partition } as Filter;
  const racks = filter.rack ? all.filter((each) => each.key === filter.rack) : all;
  const matches = matcher(filter, troubles);
  const spots = racks.flatMap((each) => each.spots.filter(matches));
  const asList = parameter("as") === "list";
  const filtered = Object.values(filter).some(Boolean);
  const exact = spots.length === 1 ? spots[0] : spots.find((each) => each.name === filter.search.trim());

  if (all.length === 0)
    return <Empty>No node has enrolled yet. Start gpumend-agent on one, and it appears here.</Empty>;
  return (
    <>
      <div class="row filters">
        <Search value={filter.search} only={exact} />
        <Narrow by="hall" values={all.map((each) => each.hall)} />
        <Narrow by="partition" values={layout.kinds.map((each) => each.partition)} />
        <button type="button" onClick={() => replace(hrefWith({ as: asList ? "" : "list" }))}>
          {asList ? "Show as map" : "Show as list"}
        </button>
        <Export name="nodes" rows={() => rowsOf(spots, troubles)} />
      </div>
      <Legend total={fleet.nodes} troubles={troubles} />
      {filtered && (
        <p role="status">
          {counted(spots.length, "node matches", "nodes match")}
          {filter.rack && ` in ${filter.rack}`}.{" "}
          <a href={hrefWith({ q: "", state: "", hall: "", rack: "", partition: "" })}>Clear the filters</a>
        </p>
      )}
      {!asList && <Halls racks={racks} troubles={troubles} spots={spots} />}
      {spots.length > 0 && (asList || (filtered && spots.length <= 25)) && (
        <NodeList spots={spots} troubles={troubles} />
      )}
    </>
  );
}

export function FleetMap({ fleet, layout }: { fleet: Overview; layout: Live<Layout> }): JSX.Element {
  return (
    <Card title="Nodes">
      <Loaded live={layout}>{(data) => <Nodes fleet={fleet} layout={data} />}</Loaded>
    </Card>
  );
}
