import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { path } from "../../api/client";
import { command, may } from "../../api/session";
import { inForce, useSituation } from "../../api/situation";
import type { Explanation } from "../../api/types";
import { Button, Confirm, ask } from "../../parts/acting";
import { ChooseAction, EndSuspension, Suspend, acknowledged, openTicket } from "../../parts/choosing";

function Release({ why: { node, revision, summary, other_faults } }: { why: Explanation }): JSX.Element {
  const [force, setForce] = useState(false);
  return (
    <Confirm
      title={`Release ${node}?`}
      verb={force ? "Release without validation" : "Validate and release"}
      needsReason={force}
      act={(reason) => command(path`nodes/${node}/release`, { force, reason, revision })}
    >
      <p>This is for a false alarm. Its repair or ticket is cancelled, and it returns if it passes validation.</p>
      <p>It dismisses: {summary}.</p>
      {other_faults.length > 0 && (
        <p>
          {force ? "It also dismisses" : "Other faults stay open, and keep it out"}:{" "}
          {other_faults.map((each) => each.summary).join("; ")}.
        </p>
      )}
      <label class="row">
        <input type="checkbox" checked={force} onChange={() => setForce(!force)} />
        Skip validation, as a recorded override
      </label>
    </Confirm>
  );
}

export function Commands({ why }: { why: Explanation }): JSX.Element | null {
  const { overview } = useSituation();
  if (!may("nodes/{node}/repair")) return null;
  const { node, choices, state, revision } = why;
  const scope = `node:${node}`;
  const exclusion = inForce(overview.data, "exclusion", scope);
  const order = (action: string, reason: string, more: object = {}): Promise<unknown> =>
    command(path`nodes/${node}/repair`, { action, reason, revision, ...more });
  const ticket = openTicket(why);
  const repairs = choices.filter((each) => each.action !== "validate");

  const repair = (
    <ChooseAction
      title={`Repair ${node}`}
      nodes={[node]}
      choices={repairs}
      tickets={ticket === null ? [] : [ticket]}
      act={({ action, loses_data }, reason) => order(action, reason, acknowledged(why, loses_data))}
    />
  );
  const validate = (
    <Confirm title={`Validate ${node}?`} verb="Validate" act={(reason) => order("validate", reason)}>
      <p>
        It is cordoned and tested, and returns if it passes.
        {why.since && " This takes the place of its present repair or ticket."}
      </p>
    </Confirm>
  );
  const exclude = (
    <Suspend
      kind="exclusion"
      scope={scope}
      title={`Exclude ${node}?`}
      verb="Exclude"
      effect="gpumend still cordons it for a fault, but neither repairs nor returns it. An action under way goes on."
    />
  );
  return (
    <>
      {!why.is_switch && (
        <>
          <Button disabled={repairs.length === 0} onPress={() => ask(repair)}>
            Repair…
          </Button>
          <Button disabled={choices.length === 0} onPress={() => ask(validate)}>
            Validate…
          </Button>
          {why.since && state !== "retired" && <Button onPress={() => ask(<Release why={why} />)}>Release…</Button>}
        </>
      )}
      <Button onPress={() => ask(exclusion ? <EndSuspension order={exclusion} /> : exclude)}>
        {exclusion ? "End the exclusion…" : "Exclude…"}
      </Button>
    </>
  );
}
