import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Approval } from "../../api/types";
import { Badge } from "../../parts/badges";
import { effectOf, recordOf } from "../../parts/choosing";
import { Card, Empty, Fact, Notice, Table } from "../../parts/layout";
import { href } from "../../router";
import { capital, counted, figure, placeOf, sentence, someOf } from "../../text/format";
import { Answers, choiceOf, timeLeft } from "./answers";
import { Findings } from "./repair";

interface GroupProps {
  signature: string;
  action: string;
  members: Approval[];
}

const UNTICKED = "gpumend.unticked";
const TICKED = "gpumend.ticked";
const REMEMBERED = 10_000;

/** Ticks outlast the view, which is left to read a member's evidence, and the page, which Back may load anew. */
function recall(key: string): number[] {
  return (sessionStorage.getItem(key) ?? "").split(" ").filter(Boolean).map(Number);
}

function remember(ids: number[], ticked: boolean): void {
  const changed = new Set(ids);
  for (const key of [TICKED, UNTICKED]) {
    const kept = recall(key).filter((id) => !changed.has(id));
    sessionStorage.setItem(key, [...kept, ...(ticked === (key === TICKED) ? ids : [])].slice(-REMEMBERED).join(" "));
  }
}

/** All are ticked when a group is first opened. A repair that joins it later is not, since nobody has looked at it. */
function firstTicks(members: Approval[]): Set<number> {
  const ids = members.map((each) => each.repair.id);
  const ticked = new Set(recall(TICKED));
  const unticked = new Set(recall(UNTICKED));
  if (ids.some((id) => ticked.has(id) || unticked.has(id))) return new Set(ids.filter((id) => ticked.has(id)));
  remember(ids, true);
  return new Set(ids);
}

export function GroupDetail({ signature, action, members }: GroupProps): JSX.Element {
  const [ticked, setTicked] = useState(() => firstTicks(members));
  const [first] = members;
  const answered = ticked.size - members.filter((each) => ticked.has(each.repair.id)).length;
  const progress = answered > 0 && (
    <Notice tone="info" role="status">
      <p>
        No longer waiting here: {counted(answered, "ticked repair")}. <a href={href("incidents")}>Incidents</a> shows
        what each node does now.
      </p>
    </Notice>
  );
  const title = `${capital(action)} for ${signature}`;
  if (first === undefined) {
    return (
      <Card title={title}>
        {progress}
        <Empty>None of these waits for an answer any more.</Empty>
      </Card>
    );
  }
  const chosen = members.filter((each) => ticked.has(each.repair.id));
  const jobs = new Set(chosen.flatMap((each) => each.jobs.map((job) => job.id)));
  const choice = choiceOf(first);
  const toggle = (id: number): void => {
    const next = new Set(ticked);
    if (!next.delete(id)) next.add(id);
    remember([id], next.has(id));
    setTicked(next);
  };
  const tick = ({ node, repair: { id } }: Approval): JSX.Element => (
    <span class="row tick">
      {/* Without autocomplete="off", the browser puts back the ticks of an earlier visit on Back. */}
      <input
        type="checkbox"
        autocomplete="off"
        aria-label={`Include ${node}`}
        checked={ticked.has(id)}
        onChange={() => toggle(id)}
      />
      <a class="name" href={href("approvals", id)}>
        {node}
      </a>
    </span>
  );
  const objections = ({ repair }: Approval): string =>
    repair.gates.flatMap((gate) => (gate.passed ? [] : sentence(gate.reason))).join(" ");
  return (
    <>
      <Card title={title}>
        {progress}
        <p>{effectOf(action)}</p>
        <dl class="facts">
          <Fact label="Local data">{first.loses_data ? <Badge tone="bad">Lost for good</Badge> : "Kept"}</Fact>
          <Fact label="At stake">
            Up to {figure(chosen.reduce((sum, each) => sum + each.repair.gpu_hours, 0))} GPU-hours
            <small>{counted(jobs.size, "running job")}</small>
          </Fact>
          <Fact label="Track record">{choice ? recordOf(choice) : "–"}</Fact>
          <Fact label="Ticked">
            {chosen.length} of {members.length}
          </Fact>
        </dl>
        <Table
          items={members}
          step={1000}
          keyOf={(each) => each.repair.id}
          columns={[
            { label: "Node", kind: "tight", cell: tick },
            { label: "Place", cell: (each) => placeOf(each.place) },
            { label: "Jobs", cell: (each) => someOf(each.jobs.map((job) => job.id)) || "None" },
            { label: "GPU-hours", kind: "number", cell: (each) => figure(each.repair.gpu_hours) },
            { label: "Why it asked", cell: objections },
            { label: "Time", kind: "tight", cell: (each) => timeLeft(each.repair) },
          ]}
        />
        <Answers all={chosen} />
      </Card>
      <Card title={`Diagnosis and evidence of ${first.node}`}>
        <Findings approval={first} />
      </Card>
    </>
  );
}
