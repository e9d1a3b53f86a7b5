import type { JSX } from "preact";
import { type Live, useLive } from "../../api/live";
import type { Lemon, Losses, Overview } from "../../api/types";
import { NodeLink } from "../../parts/badges";
import { Chart } from "../../parts/chart";
import { Card, Empty, Loaded, Stat, Table } from "../../parts/layout";
import { counted, figure, percent, span } from "../../text/format";

function hours(count: number | null | undefined): string {
  return typeof count === "number" ? span(count * 3_600_000) : "–";
}

interface FiguresProps {
  fleet: Overview;
  losses: Losses | undefined;
  period: string;
}

export function Figures({ fleet, losses, period }: FiguresProps): JSX.Element {
  const out = fleet.incidents.filter(({ state }) => state !== "in-service" && state !== "retired").length;
  return (
    <div class="stats">
      <Stat label="GPUs available" value={figure(fleet.gpus_available)}>
        {percent(fleet.gpus_available, fleet.gpus)} of {figure(fleet.gpus)}
      </Stat>
      <Stat label="Nodes out" value={figure(out)}>
        of {figure(fleet.nodes)}
      </Stat>
      <Stat label="GPU-hours lost" value={losses ? figure(losses.gpu_hours_lost) : "–"}>
        in the {period}
      </Stat>
      <Stat label="Median time to repair" value={hours(losses?.median_hours_to_repair)}>
        {losses?.returns
          ? `${counted(losses.returns, "node")} back; 90% within ${hours(losses.p90_hours_to_repair)}`
          : `none back in the ${period}`}
      </Stat>
    </div>
  );
}

function Course({ losses, gpus }: { losses: Losses; gpus?: number }): JSX.Element {
  if (losses.steps.length === 0) return <Empty>There is no history yet.</Empty>;
  const xs = losses.steps.map((step) => Date.parse(step.end) / 1000);
  if (gpus !== undefined) {
    const values = losses.steps.map((step) => Math.max(0, gpus - step.gpus_out));
    const summary = `Between ${figure(Math.min(...values))} and ${figure(Math.max(...values))} GPUs were available`;
    const series = [{ label: "GPUs", colour: "--good", look: "line" as const, values }];
    return <Chart summary={summary} across="time" xs={xs} series={series} fromZero={false} />;
  }
  let total = 0;
  const values = losses.steps.map((step) => (total += step.gpu_hours_lost));
  const series = [{ label: "GPU-hours so far", colour: "--bad", look: "area" as const, values }];
  return <Chart summary={`${figure(total)} GPU-hours were lost`} across="time" xs={xs} series={series} />;
}

function Causes({ causes }: Pick<Losses, "causes">): JSX.Element {
  const most = Math.max(...causes.map((each) => each.gpu_hours_lost));
  return (
    <Table
      items={causes}
      step={6}
      empty="No node was out in this period."
      columns={[
        {
          label: "Signature",
          cell: ({ signature, gpu_hours_lost }) => (
            <>
              {signature}
              <span class="bar" style={{ width: `${most > 0 ? (100 * gpu_hours_lost) / most : 0}%` }} />
            </>
          ),
        },
        { label: "Outages", kind: "number", cell: (each) => figure(each.outages) },
        { label: "GPU-hours", kind: "number", cell: (each) => figure(each.gpu_hours_lost) },
      ]}
    />
  );
}

function Lemons({ lemons }: { lemons: Lemon[] }): JSX.Element {
  return (
    <Table
      items={lemons}
      step={6}
      empty="No node or part keeps failing."
      columns={[
        {
          label: "Node or part",
          kind: "tight",
          cell: ({ kind, name, evidence }) =>
            kind === "node" ? (
              <NodeLink name={name} />
            ) : (
              <>
                Serial {name}
                <br />
                last in <NodeLink name={evidence.at(-1)?.node ?? ""} />
              </>
            ),
        },
        { label: "Record", cell: (each) => each.summary },
      ]}
    />
  );
}

export function Trends({ gpus, losses }: { gpus: number; losses: Live<Losses> }): JSX.Element {
  const lemons = useLive<Lemon[]>("lemons", { every: 30 });
  return (
    <div class="columns">
      <Card title="Available GPUs">
        <Loaded live={losses}>{(data) => <Course losses={data} gpus={gpus} />}</Loaded>
      </Card>
      <Card title="GPU-hours lost">
        <Loaded live={losses}>{(data) => <Course losses={data} />}</Loaded>
      </Card>
      <Card title="Top causes">
        <Loaded live={losses}>{(data) => <Causes causes={data.causes} />}</Loaded>
      </Card>
      <Card title="Lemons">
        <Loaded live={lemons}>{(data) => <Lemons lemons={data} />}</Loaded>
      </Card>
    </div>
  );
}
