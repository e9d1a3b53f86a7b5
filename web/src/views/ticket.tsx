import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { path } from "../api/client";
import { useLive } from "../api/live";
import { command, may, session } from "../api/session";
import { useSituation } from "../api/situation";
import type { Entry, Explanation, Ticket } from "../api/types";
import { Button, Field, useWork } from "../parts/acting";
import { Badge, NodeLink, When } from "../parts/badges";
import { Lines } from "../parts/evidence";
import { Card, Fact, Heading, Loaded, Notice, Problem, type Tone } from "../parts/layout";
import { Entries } from "../parts/timeline";
import { href } from "../router";
import { partOf } from "../text/format";
import { inConsoleTerms, stepsOf } from "../text/steps";
import { progressOf } from "./tickets";

function verdictOn(ticket: Ticket, why: Explanation | undefined): [Tone, string, string] | undefined {
  const held = why?.ticket === ticket.id;
  if (ticket.state === "cancelled") return ["plain", "Cancelled.", "There is nothing to do here."];
  if (ticket.validation === "failed")
    return ["bad", "Validation failed.", `The ticket is open again. ${ticket.evidence.at(-1) ?? ""}`];
  if (ticket.state === "open") return undefined;
  if (ticket.validation === "passed") return ["good", "Validation passed.", "The work here is finished."];
  if (ticket.validation === "running")
    return ["info", "Validating…", held && why.waiting_for ? `It waits for ${why.waiting_for}.` : ""];
  return ["plain", "Done.", ticket.validation ? "Validation ended with no result; see the node." : ""];
}

/** Whether the machine may be turned off and opened. */
function Access({ ticket, why }: { ticket: Ticket; why: Explanation | undefined }): JSX.Element | null {
  if (ticket.state !== "open" || ticket.remote || !ticket.notice) return null;
  const waits = !ticket.free_to_touch && why?.ticket === ticket.id;
  return (
    <Notice tone={ticket.free_to_touch ? "good" : "bad"} role={ticket.free_to_touch ? undefined : "alert"}>
      <p>
        <strong class="large">{ticket.free_to_touch ? "Free to touch." : "Do not turn it off yet."}</strong>
        <br />
        {waits ? `It waits for ${why.waiting_for}. This page will say when it is free.` : inConsoleTerms(ticket.notice)}
      </p>
    </Notice>
  );
}

function Verdict({ ticket, why }: { ticket: Ticket; why: Explanation | undefined }): JSX.Element | null {
  const verdict = verdictOn(ticket, why);
  if (verdict === undefined) return null;
  const [tone, title, detail] = verdict;
  return (
    <Notice tone={tone} role="status">
      <p>
        <strong class="large">{title}</strong>
        <br />
        {detail}
      </p>
    </Notice>
  );
}

/**
 * The controller writes a ticket's entries as "gpumend", but the report that it is done bears the reporter's name. A
 * ticket that was reopened has no end time, and then the newest such entry is taken.
 */
function reportsDone(entry: Entry, ticket: Ticket): boolean {
  return entry.kind === "ticket" && entry.actor !== "gpumend" && entry.time === (ticket.ended ?? entry.time);
}

/** From when it was last reported done, until the node returned or was ticketed again. */
function Story({ ticket }: { ticket: Ticket }): JSX.Element | null {
  const { data = [] } = useLive<Entry[]>(path`history?node=${ticket.node}&order=newest&limit=100`);
  const start = data.findIndex((each) => reportsDone(each, ticket));
  const since = data.slice(0, start + 1).reverse();
  const end = since.findIndex((each, index) => index > 0 && (each.kind === "release" || each.kind === "ticket"));
  const entries = end < 0 ? since : since.slice(0, since[end]?.kind === "release" ? end + 1 : end);
  return entries.length === 0 ? null : (
    <Card title="Since it was reported done">
      <Entries entries={entries} />
    </Card>
  );
}

function Finish({ ticket }: { ticket: Ticket }): JSX.Element {
  const work = useWork();
  const [reason, setReason] = useState("");
  if (!may("tickets/{id}/done"))
    return <p class="quiet">You are signed in as {session.value?.role}. A technician can finish this.</p>;
  const finish = async (): Promise<void> => {
    await command(path`tickets/${ticket.id}/done`, { reason });
    scrollTo(0, 0);
  };
  return (
    <>
      <Field label="What you did (optional)" value={reason} onChange={setReason} />
      <Problem reason={work.problem} />
      <Button kind="primary huge" busy={work.busy} onPress={() => work.run(finish)}>
        Done
      </Button>
    </>
  );
}

function Runbook({ text }: { text: string }): JSX.Element {
  if (!/^https?:\/\/\S+$/i.test(text)) return <p>Runbook: {text}</p>;
  return (
    <a href={text} target="_blank" rel="noreferrer">
      Open the runbook
    </a>
  );
}

function Sheet({ ticket }: { ticket: Ticket }): JSX.Element {
  const { hall, rack, slot, component, host, node } = ticket;
  const place = Object.entries({ Hall: hall, Rack: rack, Slot: slot }).filter(([, value]) => value);
  const active = ticket.state === "open" || ticket.validation === "running";
  const { data: why } = useLive<Explanation>(active ? path`nodes/${node}/why` : null);
  return (
    <>
      <Access ticket={ticket} why={why} />
      <Verdict ticket={ticket} why={why} />
      {ticket.validation && <Story ticket={ticket} />}
      <Card title="Where">
        {place.length > 0 ? (
          <dl class="where">
            {place.map(([label, value]) => (
              <Fact key={label} label={label}>
                {value}
              </Fact>
            ))}
          </dl>
        ) : (
          <p class="quiet">The inventory does not say where it is.</p>
        )}
        <dl class="facts wide">
          <Fact label="Machine">
            {host !== null && host !== node && `${host}, the host of `}
            <NodeLink name={node} />
          </Fact>
          <Fact label="Part">{partOf(component)}</Fact>
          {component.serial && <Fact label="Serial number">{component.serial}</Fact>}
        </dl>
      </Card>
      <Card title="Steps">
        <p>
          <strong>{ticket.summary}</strong>
        </p>
        <ol class="steps">
          {stepsOf(ticket.instructions.slice(ticket.remote ? 0 : ticket.notice.length).trim()).map((step) => (
            <li key={step}>{step}</li>
          ))}
        </ol>
        {ticket.runbook && <Runbook text={ticket.runbook} />}
        {ticket.state === "open" && <Finish ticket={ticket} />}
      </Card>
      <Card title="For the vendor">
        {ticket.rma && <p>Grounds for returning the part: {ticket.rma}</p>}
        <p>
          {ticket.tried.length > 0
            ? `Tried without success: ${ticket.tried.join(", ")}.`
            : "No repair was tried first."}
        </p>
        {ticket.evidence.length > 0 && <Lines lines={ticket.evidence.map((text) => ({ text }))} />}
      </Card>
    </>
  );
}

export function TicketView({ id }: { id: string }): JSX.Element {
  const own = useLive<Ticket>(path`tickets/${id}`);
  // The list of open tickets serves where there is no signal.
  const listed = useSituation().tickets.data?.find((each) => String(each.id) === id);
  const live = own.error && !own.data && listed ? { data: listed } : own;
  const progress = live.data && progressOf(live.data);
  const note = live.data && (
    <>
      Opened <When time={live.data.created} />
    </>
  );
  return (
    <div class="stack narrow">
      <a href={href("tickets")}>← All tickets</a>
      <Heading title={`Ticket ${id}`} note={note}>
        {progress && <Badge tone={progress[0]}>{progress[1]}</Badge>}
      </Heading>
      <Loaded live={live}>{(ticket) => <Sheet ticket={ticket} />}</Loaded>
    </div>
  );
}
