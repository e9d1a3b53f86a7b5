import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { path } from "../../api/client";
import { useLive } from "../../api/live";
import type { FabricTest, Group, Sweep, TestResults } from "../../api/types";
import { NodeLink, Word } from "../../parts/badges";
import { Chart, type Series } from "../../parts/chart";
import { Card, Empty, Loaded, useSome } from "../../parts/layout";
import { hrefWith, parameter, replace } from "../../router";
import { figure, sentence, someOf } from "../../text/format";

// Only for the eye: the controller's verdict stands beside each row.
const SHADES = [
  [0.95, "even", "", "95% of the median or more"],
  [0.9, "mild", "·", "90 to 95%"],
  [0.6, "low", "▾", "60 to 90%"],
  [-Infinity, "poor", "▾▾", "under 60%"],
] as const;

function median(values: number[]): number {
  return [...values].sort((a, b) => a - b)[values.length >> 1] ?? 0;
}

function Heat({ value, usual }: { value: number | null | undefined; usual: number }): JSX.Element {
  if (typeof value !== "number") return <td class="heat">–</td>;
  const share = usual > 0 ? value / usual : 1;
  const [, shade, mark] = SHADES.find(([least]) => share >= least) ?? SHADES[0];
  return (
    <td class={`heat ${shade}`} title={`${Math.round(100 * share)}% of the median`}>
      {mark} {figure(value)}
    </td>
  );
}

function HeatMap({ groups, chosen, test }: { groups: Group[]; chosen: Group; test: number }): JSX.Element {
  const [shown, more] = useSome(groups, 12);
  const { usual, usualRail, rails } = useMemo(() => {
    const passed = groups.filter((each) => each.verdict === "pass");
    const like = passed.length > 0 ? passed : groups;
    return {
      usual: median(like.flatMap((each) => each.bus_gbytes ?? [])),
      usualRail: median(like.flatMap((each) => each.rails)),
      rails: [...Array(groups.reduce((most, each) => Math.max(most, each.rails.length), 0)).keys()],
    };
  }, [groups]);
  return (
    <>
      {rails.length > 1 && <p class="quiet on-phone">Scroll sideways for all {rails.length} rails →</p>}
      <div class="scrolls" tabIndex={0} role="group" aria-label="Heat map">
        <table class="heat-map">
          <thead>
            <tr>
              <th scope="col">Nodes</th>
              <th scope="col">Verdict</th>
              <th scope="col">All-reduce</th>
              {rails.map((rail) => (
                <th key={rail} scope="col">
                  Rail {rail}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((group) => (
              <tr key={group.sweep}>
                <th scope="row">
                  <button
                    type="button"
                    class="chip"
                    aria-pressed={group === chosen}
                    title={`Round ${group.round}`}
                    onClick={() => replace(hrefWith({ test: String(test), sweep: String(group.sweep) }))}
                  >
                    {someOf(group.nodes, 2)}
                  </button>
                </th>
                <td>
                  <Word word={group.verdict} />
                </td>
                <Heat value={group.bus_gbytes} usual={usual} />
                {rails.map((rail) => (
                  <Heat key={rail} value={group.rails[rail]} usual={usualRail} />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {more}
      <p class="row quiet">
        GB/s on the bus, the worst first:
        {SHADES.map(([, shade, mark, meaning]) => (
          <span key={shade} class={`heat ${shade}`}>
            {mark} {meaning}
          </span>
        ))}
      </p>
    </>
  );
}

function Bandwidth({ results: { sizes, profile }, group }: { results: TestResults; group: Group }): JSX.Element {
  const [sweep] = useLive<Sweep[]>(`fabric/sweeps?after=${group.sweep - 1}&limit=1`, { every: Infinity }).data ?? [];
  const own = sweep?.result.payloads.filter((each) => each.collective === "all-reduce") ?? [];
  const series: Series[] = [
    {
      label: "This sweep",
      colour: "--accent",
      look: "line",
      values: sizes.map(({ bytes }) => own.find((each) => each.bytes === bytes)?.bus_gbytes ?? null),
    },
    {
      label: "Median of those that passed",
      colour: "--quiet",
      look: "dotted",
      values: sizes.map((each) => each.usual),
    },
    {
      label: profile ? `Floor, by the profile ${profile}` : "Floor, by like groups",
      colour: "--bad",
      look: "dashed",
      values: sizes.map((each) => each.floor),
    },
  ];
  return (
    <Card title="Bandwidth by payload, in GB/s" tools={<Word word={group.verdict} />}>
      <p class="row">
        {group.nodes.map((name) => (
          <NodeLink key={name} name={name} />
        ))}
        {sentence(group.why)}
      </p>
      {sizes.length === 0 ? (
        <Empty>No all-reduce was measured.</Empty>
      ) : (
        <Chart
          summary={`All-reduce in GB/s by payload, against the floor. ${group.why}`}
          across="size"
          xs={sizes.map((each) => Math.log2(Math.max(1, each.bytes)))}
          series={series}
        />
      )}
    </Card>
  );
}

function Sweeps({ results, test }: { results: TestResults; test: number }): JSX.Element {
  const groups = useMemo(() => {
    const rank = (group: Group): number => ["fail", "unknown", "pass"].indexOf(group.verdict);
    return [...results.groups].sort((a, b) => rank(a) - rank(b) || (a.bus_gbytes ?? 0) - (b.bus_gbytes ?? 0));
  }, [results]);
  const chosen = groups.find((each) => String(each.sweep) === parameter("sweep")) ?? groups[0];
  return (
    <>
      <Card title="Results by pair and rail">
        {chosen ? (
          <HeatMap groups={groups} chosen={chosen} test={test} />
        ) : (
          <Empty>It has no sweeps to show. They appear as they end, and are kept for 30 days.</Empty>
        )}
      </Card>
      {chosen && <Bandwidth results={results} group={chosen} />}
    </>
  );
}

export function Results({ test }: { test: FabricTest }): JSX.Element {
  const every = test.state === "running" || test.state === "queued" ? 5 : Infinity;
  const live = useLive<TestResults>(path`fabric/tests/${test.id}/results`, { every });
  return <Loaded live={live}>{(results) => <Sweeps results={results} test={test.id} />}</Loaded>;
}
