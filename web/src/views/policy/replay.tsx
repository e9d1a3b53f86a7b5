import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Cell, useCell } from "../../api/cell";
import { send } from "../../api/session";
import type { Measure, Replay, Replayed } from "../../api/types";
import { Button, Form, Select, useWork } from "../../parts/acting";
import { Card, type Column, Empty, Notice, Problem, Table } from "../../parts/layout";
import { counted, figure, sentence } from "../../text/format";

const MEASURES: [Measure, string][] = [
  ["gpu_hours_lost", "GPU-hours lost"],
  ["jobs_interrupted", "Jobs interrupted"],
  ["hours_to_repair", "Mean hours to repair"],
  ["repairs", "Repairs"],
  ["failed_repairs", "Failed repairs"],
  ["data_losing_repairs", "Repairs that lose data"],
  ["tickets", "Tickets"],
  ["approvals_asked", "Approvals asked"],
  ["faults_unrepaired", "Faults left unrepaired"],
];

const SOURCES = [
  ["history", "This fleet's own faults"],
  ["generated", "Generated faults, at Llama 3's rates"],
] as const;

/** It outlasts a visit to another view. */
const draft = new Cell<string | null>(null);

function Conclusion({ current, proposed }: { current: Replayed; proposed: Replayed }): JSX.Element {
  const change = proposed.gpu_hours_lost - current.gpu_hours_lost;
  const [[low, high], [ownLow, ownHigh]] = [current.intervals.gpu_hours_lost, proposed.intervals.gpu_hours_lost];
  const clear = ownHigh < low || ownLow > high;
  const share = current.gpu_hours_lost > 0 ? ` (${figure(Math.abs((100 * change) / current.gpu_hours_lost))}%)` : "";
  const leaves = proposed.faults_unrepaired > current.faults_unrepaired;
  return (
    <Notice tone={leaves || (clear && change > 0) ? "warn" : clear ? "good" : "plain"} role="status">
      <p>
        <strong>
          {change === 0
            ? "The proposed policy loses the same."
            : `The proposed policy loses ${figure(Math.abs(change))} ${change < 0 ? "fewer" : "more"} GPU-hours${share}.`}
        </strong>
        {change !== 0 && !clear && " The two intervals overlap, so this may be chance."}
        {leaves && " It leaves more faults unrepaired."}
      </p>
    </Notice>
  );
}

function Comparison({ replay }: { replay: Replay }): JSX.Element {
  const [current, proposed, oracle] = ["current", "proposed", "oracle"].map((name) =>
    replay.policies.find((each) => each.name === name),
  );
  const column = (label: string, policy: Replayed | undefined): Column<[Measure, string]>[] => {
    if (policy === undefined) return [];
    const cell = ([measure]: [Measure, string]): JSX.Element => {
      const [low, high] = policy.intervals[measure];
      return (
        <>
          {figure(policy[measure])}
          {measure === "gpu_hours_lost" && high > low && <small> ±{figure((high - low) / 2)}</small>}
        </>
      );
    };
    return [{ label, kind: "number", cell }];
  };
  return (
    <>
      {current && proposed ? (
        <Conclusion current={current} proposed={proposed} />
      ) : (
        <Notice tone="plain">The policy in force only observes, so there is nothing of it to compare.</Notice>
      )}
      <Table
        items={MEASURES}
        columns={[
          { label: "Measure", cell: ([, label]) => label },
          ...column("Current", current),
          ...column("Proposed", proposed),
          ...column("Oracle", oracle),
        ]}
      />
      <p class="quiet">
        {counted(replay.faults, replay.generated ? "generated fault" : "recorded fault")} on{" "}
        {counted(replay.nodes, "node")} over {counted(replay.days, "day")}; means of {counted(replay.seeds, "run")}.
        Jobs and repairs are modelled. The oracle knows every cure.
      </p>
      <details>
        <summary>What the replay assumes</summary>
        <ul class="bullets">
          {[...replay.assumptions, ...replay.notes].map((each) => (
            <li key={each}>{sentence(each)}</li>
          ))}
        </ul>
      </details>
    </>
  );
}

export function Proposal({ current }: { current: string }): JSX.Element {
  const policy = useCell(draft) ?? current;
  const [world, setWorld] = useState("");
  const [faults, setFaults] = useState<string>("history");
  const [done, setDone] = useState<{ asked: string; replay: Replay }>();
  const work = useWork();
  const asked = JSON.stringify({ policy, world, faults });
  const run = async (): Promise<void> => {
    setDone(undefined);
    setDone({ asked, replay: await send<Replay>("replays", asked) });
  };
  return (
    <Card title="Try another policy">
      <div class="columns">
        <Form onSubmit={() => work.run(run)}>
          <label class="field">
            <span>Proposed policy</span>
            <textarea
              rows={14}
              spellcheck={false}
              value={policy}
              onInput={(event) => (draft.value = event.currentTarget.value)}
            />
          </label>
          <details>
            <summary>Change what it assumes of jobs and repairs</summary>
            <textarea
              rows={4}
              aria-label="World"
              spellcheck={false}
              placeholder={"jobs: {nodes_per_job: 64}\ntakes: {ticket: 72h}"}
              value={world}
              onInput={(event) => setWorld(event.currentTarget.value)}
            />
          </details>
          <div class="row">
            <Select bare label="Faults" value={faults} options={SOURCES} onChange={setFaults} />
            <Button kind="primary" busy={work.busy}>
              Replay
            </Button>
            <Button disabled={policy === current} onPress={() => (draft.value = null)}>
              Reset
            </Button>
          </div>
          <Problem reason={work.problem} />
        </Form>
        <div class="stack">
          {done && done.asked !== asked && <Notice tone="warn">This is from before your last change.</Notice>}
          {done ? (
            <Comparison replay={done.replay} />
          ) : (
            <Empty>
              {work.busy
                ? "Replaying… A large fleet takes a minute or two."
                : "Edit the policy, and replay it beside the current one. Nothing in the fleet changes."}
            </Empty>
          )}
        </div>
      </div>
    </Card>
  );
}
