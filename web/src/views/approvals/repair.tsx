import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { path } from "../../api/client";
import { useLive } from "../../api/live";
import type { Approval, Explanation, Repair } from "../../api/types";
import { Button } from "../../parts/acting";
import { Badge, NodeLink, When, Word } from "../../parts/badges";
import { effectOf, recordOf } from "../../parts/choosing";
import { Jobs, Ladder, Lines } from "../../parts/evidence";
import { Card, Empty, Fact, Loaded, Notice } from "../../parts/layout";
import { href } from "../../router";
import { capital, counted, figure, placeOf, sentence } from "../../text/format";
import { Answers, choiceOf, timeLeft } from "./answers";

function Stakes({ approval }: { approval: Approval }): JSX.Element {
  const { repair, jobs, is_switch } = approval;
  const choice = choiceOf(approval);
  return (
    <dl class="facts">
      <Fact label="Local data">{approval.loses_data ? <Badge tone="bad">Lost for good</Badge> : "Kept"}</Fact>
      <Fact label="At stake">
        {figure(repair.gpu_hours)} GPU-hours
        {!is_switch && <small>{jobs.length > 0 ? counted(jobs.length, "running job") : "no running job"}</small>}
      </Fact>
      <Fact label="Track record">{choice ? recordOf(choice) : "It can no longer be carried out"}</Fact>
      <Fact label="Time to answer">
        {capital(timeLeft(repair))}
        {repair.deadline && <small>{repair.proceeds ? "then it goes ahead by itself" : "then it pages again"}</small>}
      </Fact>
    </dl>
  );
}

export function Findings({ approval }: { approval: Approval }): JSX.Element {
  return (
    <>
      <p>
        <strong>{approval.summary}</strong> <span class="quiet">{approval.signature}</span>
      </p>
      <p>{approval.meaning}</p>
      {approval.other_faults.length > 0 && (
        <p>Also open: {approval.other_faults.map((each) => each.summary).join("; ")}.</p>
      )}
      {approval.evidence.length > 0 && <Lines lines={approval.evidence} />}
    </>
  );
}

function Waiting({ approval }: { approval: Approval }): JSX.Element {
  const { repair, node, place, tried } = approval;
  const [seen, setSeen] = useState(repair.action);
  const gates = [...repair.gates].sort((a, b) => +a.passed - +b.passed);
  return (
    <>
      <Card title={`${capital(repair.action)} ${approval.is_switch ? repair.component.name : node}?`}>
        <p class="quiet">
          Repair {repair.id} of <NodeLink name={node} />
          {placeOf(place) && `, ${placeOf(place)}`} · asked <When time={repair.created} />
        </p>
        <p>{effectOf(repair.action)}</p>
        <Stakes approval={approval} />
        {seen === repair.action ? (
          <Answers all={[approval]} />
        ) : (
          <Notice tone="warn" role="alert">
            <p>
              The proposal has changed from {seen} to <strong>{repair.action}</strong> while you were looking.
            </p>
            <Button onPress={() => setSeen(repair.action)}>I have read it again</Button>
          </Notice>
        )}
      </Card>
      <Card title="Diagnosis and evidence">
        <Findings approval={approval} />
      </Card>
      <Card title="Why this action">
        <p>
          {tried.length > 0
            ? `The fault outlived ${tried.join(", then ")}, and this is the next rung of its ladder.`
            : "It is the lightest rung of this fault's ladder that can be carried out here and is worth a try."}
        </p>
        <Ladder ladder={approval.ladder} tried={tried} current={[repair.action, "proposed"]} />
        <h3>Why you were asked</h3>
        <ul class="gates">
          {gates.map(({ name, passed, reason }) => (
            <li key={name} class={passed ? "quiet" : undefined}>
              <Badge tone={passed ? "good" : "warn"}>{passed ? "Passed" : "Asks"}</Badge>
              <span>{sentence(reason)}</span>
            </li>
          ))}
        </ul>
      </Card>
      {!approval.is_switch && (
        <Card title="Jobs at stake">
          <Jobs jobs={approval.jobs} />
        </Card>
      )}
    </>
  );
}

/** What the node does now, with the way to the question or the ticket that has followed. */
function Sequel({ repair: { id, node } }: { repair: Repair }): JSX.Element | null {
  const { data: why } = useLive<Explanation>(path`nodes/${node}/why`);
  if (why === undefined || why.is_switch) return null;
  const asks = why.repair?.state === "awaiting-approval" && why.repair.id !== id ? why.repair : null;
  return (
    <p>
      {why.waiting_for ? `It now waits for ${why.waiting_for}. ` : `It is now ${why.state.replaceAll("-", " ")}. `}
      {asks && <a href={href("approvals", asks.id)}>Open repair {asks.id}</a>}
      {why.ticket !== null && <a href={href("tickets", why.ticket)}>Open ticket {why.ticket}</a>}
    </p>
  );
}

function Answered({ id, next }: { id: number; next: Approval | undefined }): JSX.Element {
  const live = useLive<Repair[]>(`repairs?after=${id - 1}&limit=1`);
  return (
    <Card title={`Repair ${id}`}>
      <Loaded live={live}>
        {([repair]) =>
          repair?.id === id ? (
            <div class="stack" role="status">
              <p>
                <Word word={repair.state} /> {capital(repair.action)} of <NodeLink name={repair.node} />, for{" "}
                {repair.signature}.
              </p>
              <p>
                {repair.approved_by && `Approved by ${repair.approved_by}. `}
                {repair.outcome && `Outcome: ${repair.outcome}.`}
              </p>
              <Sequel repair={repair} />
            </div>
          ) : (
            <Empty>There is no such repair.</Empty>
          )
        }
      </Loaded>
      {next && (
        <a href={href("approvals", next.repair.id)}>
          Next: {next.repair.action} {next.node} →
        </a>
      )}
    </Card>
  );
}

export function RepairDetail({ id, all }: { id: string; all: Approval[] }): JSX.Element {
  const approval = all.find((each) => String(each.repair.id) === id);
  if (approval) return <Waiting approval={approval} />;
  return /^[1-9]\d{0,14}$/.test(id) ? (
    <Answered id={Number(id)} next={all[0]} />
  ) : (
    <Empty>There is no such repair.</Empty>
  );
}
