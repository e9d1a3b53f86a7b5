import type { JSX } from "preact";
import { now } from "../api/live";
import type { Job, Line } from "../api/types";
import { figure, span } from "../text/format";
import { Table, useSome } from "./layout";

export function Lines({ lines }: { lines: Line[] }): JSX.Element {
  const [shown, more] = useSome(lines, 8);
  return (
    <>
      <ul class="lines">
        {shown.map(({ text, count = 1, detail }, index) => (
          <li key={index}>
            {text}
            {detail && !text.includes(detail) && <span class="quiet"> ({detail})</span>}
            {count > 1 && <span class="badge plain">{figure(count)} times</span>}
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

interface LadderProps {
  ladder: string[];
  tried?: string[];
  /** The action that is proposed or under way, and a word for where it stands. */
  current?: [action: string, word: string] | undefined;
}

export function Ladder({ ladder, tried = [], current }: LadderProps): JSX.Element {
  // An action counts as tried from when it is issued, and a person may have chosen one from outside the ladder.
  const past = current && current[1] !== "proposed" && tried.at(-1) === current[0] ? tried.slice(0, -1) : tried;
  const ahead = [...ladder];
  for (const action of current ? [...past, current[0]] : past) {
    if (ahead.includes(action)) ahead.splice(0, ahead.indexOf(action) + 1);
  }
  return (
    <ol class="ladder" aria-label="Ladder">
      {past.map((action, index) => (
        <li key={index} class="tried">
          {action} <small>tried</small>
        </li>
      ))}
      {current && (
        <li class="current" aria-current="step">
          {current[0]} <small>{current[1]}</small>
        </li>
      )}
      {ahead.map((action, index) => (
        <li key={`ahead ${index}`}>{action}</li>
      ))}
    </ol>
  );
}

function savedAt(job: Job): string {
  if (job.checkpointed === null) return "None known";
  return `${span(now() - Date.parse(job.checkpointed))} ago${job.checkpoint_local ? ", on the node's disk" : ""}`;
}

export function Jobs({ jobs }: { jobs: Job[] }): JSX.Element {
  return (
    <Table
      items={jobs}
      empty="No job runs on it."
      columns={[
        { label: "Job", cell: (job) => job.id },
        { label: "Owner", cell: (job) => job.owner },
        { label: "GPUs", kind: "number", cell: (job) => figure(job.gpus) },
        { label: "Running for", cell: (job) => span(now() - Date.parse(job.started)) },
        { label: "Checkpoint", cell: savedAt },
      ]}
    />
  );
}
