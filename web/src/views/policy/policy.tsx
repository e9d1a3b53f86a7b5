import type { JSX } from "preact";
import { useLive } from "../../api/live";
import { may } from "../../api/session";
import type { Policy, Trust } from "../../api/types";
import { Badge } from "../../parts/badges";
import { Card, Heading, Loaded, Table } from "../../parts/layout";
import { Proposal } from "./replay";

const MODES: Record<string, string> = {
  observe: "It records what it would do, and touches nothing.",
  approve: "It cordons faulty nodes. Repairs wait for a person, except those with consent.",
  earned: "It cordons faulty nodes. A repair runs unattended once its record is good enough, or with consent.",
  automatic: "Repairs run unattended, unless they lose data or put too much at stake.",
};

function valueOf(policy: Policy, key: string): string {
  return policy.settings.find((each) => each.key === key)?.value ?? "";
}

function InForce({ policy }: { policy: Policy }): JSX.Element {
  return (
    <Card title="In force">
      <Table
        items={policy.settings}
        step={200}
        columns={[
          { label: "Setting", cell: ({ key }) => <code>{key}</code> },
          {
            label: "Value",
            cell: (each) =>
              each.value === each.default ? (
                <span class="whole">{each.value}</span>
              ) : (
                <strong class="whole">{each.value}</strong>
              ),
          },
          { label: "Default", kind: "tight", cell: (each) => <span class="quiet">{each.default ?? "–"}</span> },
        ]}
      />
    </Card>
  );
}

function Autonomy({ policy }: { policy: Policy }): JSX.Element {
  const trust = useLive<Trust[]>("trust", { every: 10 });
  const standing = ({ earned, lower_bound }: Trust): JSX.Element => (
    <>
      {Math.floor(100 * lower_bound)}%{" "}
      {earned ? <Badge tone="good">Earned</Badge> : <Badge tone="plain">Not yet</Badge>}
      <span class="bar" style={{ width: `${100 * lower_bound}%` }} />
    </>
  );
  return (
    <Card title="Earned autonomy">
      <p class="quiet">
        A repair earns it when its rate of success is at least {valueOf(policy, "earned.threshold")}, with 95%
        confidence.
        {valueOf(policy, "mode") !== "earned" && " This decides anything only in the mode earned."}
      </p>
      <Loaded live={trust}>
        {(all) => (
          <Table
            items={[...all].sort((a, b) => b.lower_bound - a.lower_bound)}
            empty="No repair has ended yet."
            columns={[
              { label: "Signature", cell: (each) => each.signature },
              { label: "Action", kind: "tight", cell: (each) => each.action },
              {
                label: "Cured",
                kind: "number",
                cell: (each) => `${each.successes} of ${each.successes + each.failures}`,
              },
              { label: "Proven", kind: "tight", cell: standing },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Override({ group }: { group: Policy["overrides"][number] }): JSX.Element {
  return (
    <Card title={`Override for ${group.name}`}>
      <Table
        items={group.settings}
        empty="It changes nothing."
        columns={[
          { label: "Setting", cell: ({ key }) => <code>{key}</code> },
          { label: "Value", cell: ({ value }) => <strong>{value}</strong> },
          { label: "The fleet's", cell: ({ fleet }) => fleet },
        ]}
      />
    </Card>
  );
}

export function PolicyView(): JSX.Element {
  const live = useLive<Policy>("policy", { every: 10 });
  return (
    <>
      <Heading
        title="Policy"
        note="It is set in the controller's configuration file, and read again by gpumend reload."
      />
      <Loaded live={live}>
        {(policy) => (
          <>
            <Card title={`Mode: ${valueOf(policy, "mode")}`}>
              <p>
                {MODES[valueOf(policy, "mode")]}{" "}
                {policy.actions.length > 0
                  ? `It can carry out: ${policy.actions.join(", ")}.`
                  : "No action is configured, so every repair is a ticket."}
              </p>
            </Card>
            {may("replays") && <Proposal current={policy.text} />}
            <div class="columns ragged">
              <div class="stack">
                <Autonomy policy={policy} />
                {policy.overrides.map((group, index) => (
                  <Override key={index} group={group} />
                ))}
              </div>
              <InForce policy={policy} />
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
