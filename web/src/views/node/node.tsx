import type { JSX } from "preact";
import { path } from "../../api/client";
import { useLive } from "../../api/live";
import { inForce, useSituation } from "../../api/situation";
import type { Explanation, Repair } from "../../api/types";
import { Awaited, State, When, Word, standingOf } from "../../parts/badges";
import { Jobs, Ladder, Lines } from "../../parts/evidence";
import { Card, Heading, Loaded, Notice, Table } from "../../parts/layout";
import { Timeline } from "../../parts/timeline";
import { href } from "../../router";
import { capital, counted, placeOf } from "../../text/format";
import { Commands } from "./commands";
import { Hardware, Links } from "./hardware";

function rungOf({ repair, state }: Explanation): [string, string] | undefined {
  if (repair === null) return state === "awaiting-technician" ? ["ticket", "open"] : undefined;
  if (repair.state === "running") return [repair.action, state === "validating" ? "being validated" : "running"];
  return [repair.action, repair.state === "waiting" ? "next" : "proposed"];
}

function Status({ why }: { why: Explanation }): JSX.Element {
  const { overview } = useSituation();
  const exclusion = inForce(overview.data, "exclusion", `node:${why.node}`);
  const unwatched = overview.data && [overview.data.stale, overview.data.blind].some((all) => all.includes(why.node));
  const standing = standingOf(why.state, why.since !== null);
  const badge = !why.is_switch && <State standing={standing === "in-service" && unwatched ? "unwatched" : standing} />;
  return (
    <Card title="Status" tools={badge}>
      {exclusion && (
        <Notice tone="warn">
          <p>
            <strong>Excluded</strong> by {exclusion.actor} ({exclusion.reason}). gpumend does not repair or return it.
          </p>
        </Notice>
      )}
      <p>
        <strong>{why.because}</strong>{" "}
        {why.since && (
          <span class="quiet">
            Found <When time={why.since} />.
          </span>
        )}
      </p>
      {why.meaning && <p>{why.meaning}</p>}
      {why.waiting_for && (
        <p>
          <span class="quiet">Waits for</span> <Awaited text={why.waiting_for} />
          {why.until && (
            <>
              , due <When time={why.until} />
            </>
          )}
          .
        </p>
      )}
      {why.next && (
        <p>
          <span class="quiet">Next:</span> {why.next}
        </p>
      )}
      {why.ladder.length > 0 && <Ladder ladder={why.ladder} tried={why.tried} current={rungOf(why)} />}
      {why.repair?.state === "awaiting-approval" && (
        <a href={href("approvals", why.repair.id)}>See the request for approval →</a>
      )}
      {why.ticket !== null && <a href={href("tickets", why.ticket)}>See ticket {why.ticket} →</a>}
      {why.evidence.length > 0 && <Lines lines={why.evidence} />}
      {why.jobs.length > 0 && <Jobs jobs={why.jobs} />}
    </Card>
  );
}

function Repairs({ node }: { node: string }): JSX.Element | null {
  const { data = [] } = useLive<Repair[]>(path`repairs?node=${node}&order=newest`, { every: 5 });
  if (data.length === 0) return null;
  return (
    <Card title="Repairs">
      <Table
        items={data}
        step={5}
        columns={[
          { label: "When", kind: "tight", cell: (each) => <When time={each.created} /> },
          { label: "Action", kind: "tight", cell: (each) => each.action },
          { label: "For", cell: (each) => each.signature },
          { label: "State", kind: "tight", cell: (each) => <Word word={each.state} /> },
          { label: "Approved by", cell: (each) => each.approved_by },
          { label: "Outcome", cell: (each) => capital(each.outcome) },
        ]}
      />
    </Card>
  );
}

function describe({ place, is_switch, policy }: Explanation): string {
  const own = is_switch ? ["a switch"] : [counted(place.gpus, "GPU"), place.model, place.partition, place.switch];
  return capital([placeOf(place), ...own, policy].filter(Boolean).join(" · "));
}

export function NodeView({ name }: { name: string }): JSX.Element {
  const live = useLive<Explanation>(path`nodes/${name}/why`);
  return (
    <>
      <Heading title={name} note={live.data && describe(live.data)}>
        {live.data && <Commands why={live.data} />}
      </Heading>
      <Loaded live={live}>
        {(why) => (
          <>
            <Status why={why} />
            {!why.is_switch && <Hardware why={why} />}
            <Links device={name} />
            <Repairs node={name} />
            <Timeline title="Timeline" node={name} />
          </>
        )}
      </Loaded>
    </>
  );
}
