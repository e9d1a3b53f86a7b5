// Approving, rejecting and choosing, for one repair or for many.

import type { JSX } from "preact";
import { Refusal, path, reasonOf } from "../../api/client";
import { now } from "../../api/live";
import { command, may, session } from "../../api/session";
import type { Approval, Choice, Repair } from "../../api/types";
import { Button, Confirm, ask, useWork } from "../../parts/acting";
import { ChooseAction, DataWarning, acknowledged, openTicket, wipePhrase } from "../../parts/choosing";
import { Problem } from "../../parts/layout";
import { counted, figure, someOf, span } from "../../text/format";

export function choiceOf({ repair, choices }: Approval): Choice | undefined {
  return choices.find((each) => each.action === repair.action);
}

export function timeLeft({ deadline }: Repair): string {
  if (deadline === null) return "no deadline";
  const left = Date.parse(deadline) - now();
  return left > 0 ? `${span(left)} left` : "overdue";
}

interface Answer {
  reason?: string;
  instead?: Choice;
}

/** Answers for each in turn. A second try leaves out those that the first one settled. */
function answerer(all: Approval[], verb: "approve" | "reject"): (answer: Answer) => Promise<void> {
  const settled = new Set<number>();
  return async ({ reason, instead }) => {
    const refusals: string[] = [];
    for (const approval of all.filter((each) => !settled.has(each.repair.id))) {
      const { node, repair } = approval;
      const other = instead && { action: instead.action, ...acknowledged(approval, instead.loses_data) };
      try {
        // The server refuses if the action is no longer the one that was shown, or someone has answered since.
        await command(path`repairs/${repair.id}/${verb}`, { expect: repair.action, reason, ...other });
        settled.add(repair.id);
      } catch (error) {
        if (all.length === 1) throw error;
        refusals.push(`${node}: ${reasonOf(error)}`);
        if (error instanceof Refusal && error.status !== 409) break;
      }
    }
    if (refusals.length > 0)
      throw new Error(`done for ${settled.size} of ${all.length}. Not for ${refusals.join("; ")}`);
  };
}

function Approve({ all, act }: { all: Approval[]; act: (answer: Answer) => Promise<void> }): JSX.Element {
  const nodes = all.map((each) => each.node);
  const wipes = all.some((each) => each.loses_data);
  const action = all[0]?.repair.action ?? "";
  const stake = all.reduce((sum, each) => sum + each.repair.gpu_hours, 0);
  return (
    <Confirm
      title={`Approve the ${action} of ${all.length === 1 ? someOf(nodes) : counted(all.length, "node")}?`}
      verb={wipes ? "Approve and lose the data" : "Approve"}
      phrase={wipes ? wipePhrase(nodes) : undefined}
      act={(reason) => act({ reason })}
    >
      {all.length > 1 && (
        <p>
          {someOf(nodes, 20)}. Up to {figure(stake)} GPU-hours are at stake. The policy&apos;s limits still hold.
        </p>
      )}
      {wipes && <DataWarning nodes={nodes} />}
    </Confirm>
  );
}

function Reject({ all, act }: { all: Approval[]; act: (answer: Answer) => Promise<void> }): JSX.Element {
  const effect = all.some((each) => each.is_switch)
    ? "The port is left as it is, and a ticket is opened."
    : all.every((each) => openTicket(each) !== null)
      ? "Nothing is evicted. The ticket stays open, and its technician waits until the jobs have ended."
      : "A node that is out stays cordoned until someone orders another repair or releases it.";
  return (
    <Confirm
      title={`Reject the ${all[0]?.repair.action ?? ""} of ${someOf(all.map((each) => each.node))}?`}
      verb="Reject"
      act={(reason) => act({ reason })}
    >
      <p>{effect}</p>
    </Confirm>
  );
}

export function Answers({ all }: { all: Approval[] }): JSX.Element {
  const work = useWork();
  const [first] = all;
  if (!may("repairs/{id}/approve"))
    return <p class="quiet">You are signed in as {session.value?.role}. An operator can answer this.</p>;
  if (first === undefined) return <p class="quiet">Choose at least one.</p>;

  const nodes = all.map((each) => each.node);
  const others = first.choices.filter(
    ({ action }) =>
      action !== first.repair.action && all.every((each) => each.choices.some((c) => c.action === action)),
  );
  const approve = (): void => {
    const act = answerer(all, "approve");
    if (all.length > 1 || first.loses_data) ask(<Approve all={all} act={act} />);
    else work.run(() => act({}));
  };
  const choose = (): void => {
    const act = answerer(all, "approve");
    const title = `Another action for ${someOf(nodes)}`;
    ask(
      <ChooseAction
        title={title}
        nodes={nodes}
        choices={others}
        tickets={all.flatMap((each) => openTicket(each) ?? [])}
        act={(instead, reason) => act({ instead, reason })}
      />,
    );
  };
  return (
    <>
      <div class="row answers">
        <Button kind={first.loses_data ? "danger" : "primary"} busy={work.busy} onPress={approve}>
          Approve {all.length > 1 ? `all ${all.length}` : first.repair.action}
          {(all.length > 1 || first.loses_data) && "…"}
        </Button>
        {others.length > 0 && <Button onPress={choose}>Another action…</Button>}
        <Button onPress={() => ask(<Reject all={all} act={answerer(all, "reject")} />)}>Reject…</Button>
      </div>
      <Problem reason={work.problem} />
    </>
  );
}
