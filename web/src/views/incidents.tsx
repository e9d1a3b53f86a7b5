import type { JSX } from "preact";
import { path } from "../api/client";
import { now, useLive } from "../api/live";
import { command, may } from "../api/session";
import { inForce, useSituation } from "../api/situation";
import type { Breaker, Incident, Mute, Overview } from "../api/types";
import { Button, Confirm, Export, ask } from "../parts/acting";
import { Awaited, Badge, Mark, NodeLink, STANDINGS, State, When, standingOf } from "../parts/badges";
import { EndSuspension, Suspend } from "../parts/choosing";
import { Card, Empty, Fact, Heading, Loaded, Table, useSome } from "../parts/layout";
import { Timeline } from "../parts/timeline";
import type { Row } from "../text/csv";
import { capital, counted, naturally, sentence } from "../text/format";

export function PauseButton(): JSX.Element | null {
  const { overview } = useSituation();
  if (!may("suspensions") || inForce(overview.data, "pause", "fleet")) return null;
  const pause = (
    <Suspend
      kind="pause"
      scope="fleet"
      title="Pause the whole fleet?"
      verb="Pause"
      effect="No node is cordoned and no repair starts. Faults are still recorded, and actions under way go on. Unanswered approvals are withdrawn, and asked anew afterwards."
    />
  );
  return <Button onPress={() => ask(pause)}>Pause the fleet…</Button>;
}

function Canary({ breaker: { canary, canary_failed, quiet_at } }: { breaker: Breaker }): JSX.Element {
  if (canary_failed) return <>A trial repair failed, so only a person can close it</>;
  if (canary !== null) {
    return (
      <>
        If the trial repair of <NodeLink name={canary} /> works
      </>
    );
  }
  if (Date.parse(quiet_at) <= now()) return <>After a trial repair of one node</>;
  return (
    <>
      After a trial repair, <When time={quiet_at} /> if it stays quiet
    </>
  );
}

function OpenBreaker({ breaker, incidents }: { breaker: Breaker; incidents: Incident[] }): JSX.Element {
  const { id, scope, cause, nodes } = breaker;
  const [shown, more] = useSome([...nodes].sort(naturally), 64);
  const states = new Map(incidents.map((each) => [each.node, standingOf(each.state, true)]));
  const close = (
    <Confirm
      title={`Close the breaker of ${scope}?`}
      verb="Close the breaker"
      act={(reason) => command(path`breakers/${id}/close`, { reason })}
    >
      <p>
        Close it once the shared cause is fixed or ruled out. Each of its {counted(nodes.length, "node")} is then dealt
        with by itself, within the policy&apos;s limits.
      </p>
    </Confirm>
  );
  return (
    <Card title={`Breaker of ${scope}`} tools={<Badge tone="bad">Open: no repairs here</Badge>}>
      <p>
        <span class="quiet">Suspected cause:</span> <strong>{sentence(cause)}</strong>
      </p>
      <dl class="facts">
        <Fact label="Opened">
          <When time={breaker.opened} />
        </Fact>
        <Fact label="Last fault">
          <When time={breaker.last_fault} />
        </Fact>
        <Fact label="Closes by itself">
          <Canary breaker={breaker} />
        </Fact>
      </dl>
      <ul class="row members" aria-label="Its nodes">
        {shown.map((name) => {
          const standing = states.get(name) ?? "in-service";
          return (
            <li key={name} class="state" title={STANDINGS[standing].label}>
              <Mark standing={standing} />
              <NodeLink name={name} />
            </li>
          );
        })}
      </ul>
      {more}
      {may("breakers/{id}/close") && (
        <div class="row">
          <Button kind="primary" onPress={() => ask(close)}>
            Close the breaker…
          </Button>
        </div>
      )}
    </Card>
  );
}

function OpenIncidents({ fleet }: { fleet: Overview }): JSX.Element {
  const open = fleet.incidents.filter((each) => each.state !== "retired");
  open.sort((a, b) => +b.stuck - +a.stuck || b.since.localeCompare(a.since));
  const rows = (): Row[] => [
    ["node", "state", "since", "signature", "fault", "waiting_for"],
    ...open.map((each) => [each.node, each.state, each.since, each.signature, each.summary, each.waiting_for]),
  ];
  const waits = ({ stuck, waiting_for }: Incident): JSX.Element => (
    <>
      {stuck && <Badge tone="warn">Stuck</Badge>} <Awaited text={capital(waiting_for)} />
    </>
  );
  return (
    <Card title="Open incidents" tools={open.length > 0 && <Export name="incidents" rows={rows} />}>
      <Table
        items={open}
        keyOf={(each) => each.node}
        empty="No node has an open incident."
        columns={[
          { label: "Node", kind: "tight", cell: (each) => <NodeLink name={each.node} /> },
          { label: "State", kind: "tight", cell: (each) => <State standing={standingOf(each.state, true)} /> },
          { label: "Found", kind: "tight", cell: (each) => <When time={each.since} /> },
          { label: "Fault", cell: (each) => each.summary },
          { label: "Waits for", cell: waits },
        ]}
      />
    </Card>
  );
}

function Orders({ fleet }: { fleet: Overview }): JSX.Element {
  const { data: mutes = [] } = useLive<Mute[]>("mutes", { every: 10 });
  const unmute = ({ signature, until }: Mute): JSX.Element => (
    <Confirm
      title={`Unmute ${signature}?`}
      verb="Unmute"
      act={(reason) => command("mutes", { signature, for: "0", reason, expect: until })}
    >
      <p>Its faults take nodes out again.</p>
    </Confirm>
  );
  const orders = [
    ...fleet.suspensions.map((each) => ({ ...each, end: <EndSuspension order={each} /> })),
    ...mutes.map((each) => ({ ...each, kind: "mute", scope: each.signature, from: null, end: unmute(each) })),
  ];
  type Order = (typeof orders)[number];
  const when = ({ from, until }: Order): JSX.Element => {
    if (from !== null && Date.parse(from) > now())
      return (
        <>
          Begins <When time={from} />
        </>
      );
    return until === null ? (
      <>Until ended</>
    ) : (
      <>
        Ends <When time={until} />
      </>
    );
  };
  const ending = {
    label: "",
    kind: "number" as const,
    cell: ({ end }: Order) => <Button onPress={() => ask(end)}>End…</Button>,
  };
  return (
    <Card title="Pauses, exclusions, maintenance and mutes">
      <Table
        items={orders}
        empty="Nobody has told gpumend to keep off anything."
        columns={[
          { label: "Order", cell: (each) => `${capital(each.kind)} of ${each.scope}` },
          { label: "Time", kind: "tight", cell: when },
          { label: "By", cell: (each) => each.actor },
          { label: "Reason", cell: (each) => each.reason },
          ...(may("suspensions/end") ? [ending] : []),
        ]}
      />
    </Card>
  );
}

function ClosedBreakers(): JSX.Element | null {
  const { data = [] } = useLive<Breaker[]>("breakers?state=closed&order=newest&limit=20", { every: 10 });
  return data.length === 0 ? null : (
    <Card title="Closed breakers">
      <Table
        items={data}
        step={5}
        columns={[
          { label: "Scope", kind: "tight", cell: (each) => each.scope },
          { label: "Closed", kind: "tight", cell: (each) => each.closed && <When time={each.closed} /> },
          { label: "Nodes", kind: "number", cell: (each) => each.nodes.length },
          { label: "Suspected cause", cell: (each) => capital(each.cause) },
          { label: "How", cell: (each) => capital(each.outcome) },
        ]}
      />
    </Card>
  );
}

export function IncidentsView(): JSX.Element {
  const { overview, breakers } = useSituation();
  const incidents = overview.data?.incidents ?? [];
  return (
    <>
      <Heading title="Breakers and incidents">
        <PauseButton />
      </Heading>
      <Loaded live={breakers}>
        {(open) =>
          open.length > 0 ? (
            open.map((each) => <OpenBreaker key={each.id} breaker={each} incidents={incidents} />)
          ) : (
            <Card title="Breakers">
              <Empty>No breaker is open. One opens when many nodes that share something fail together.</Empty>
            </Card>
          )
        }
      </Loaded>
      {overview.data && <OpenIncidents fleet={overview.data} />}
      {overview.data && <Orders fleet={overview.data} />}
      <ClosedBreakers />
      <Timeline title="Latest in the fleet" />
    </>
  );
}
