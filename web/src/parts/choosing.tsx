import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { command } from "../api/session";
import { useSituation } from "../api/situation";
import type { Action, Choice, Explanation, Suspension } from "../api/types";
import { counted } from "../text/format";
import { Confirm, Select } from "./acting";
import { Notice } from "./layout";

// The type check fails until a new action has its sentence here.
const EFFECTS: Record<string, string> = {
  validate: "Tests the node once it is idle, and returns it if it passes.",
  "restart-service": "Restarts the service at fault.",
  "gpu-reset": "Resets the GPU, and any that share its NVSwitch.",
  "port-reset": "Resets the port. Traffic on the link is lost for a moment.",
  "port-disable": "Turns the port off until a technician has been.",
  reboot: "Restarts the node.",
  "power-cycle": "Cuts the host's power and restores it. Unsynced writes are lost.",
  reprovision: "Wipes the node and installs it afresh.",
  migrate: "Moves the node to a spare, and quarantines its host.",
  ticket: "Clears the whole machine of work for a technician. It stays out until they are done.",
} satisfies Record<Exclude<Action, "none" | "watch">, string>;

export function effectOf(action: string): string {
  return EFFECTS[action] ?? "";
}

export function recordOf({ successes, failures }: Choice): string {
  const tries = successes + failures;
  return tries === 0 ? "Not yet tried on this fault" : `Cured ${successes} of ${counted(tries, "try", "tries")}`;
}

export function DataWarning({ nodes }: { nodes: string[] }): JSX.Element {
  return (
    <Notice tone="bad">
      <p>
        <strong>Local data is lost.</strong> Everything on the disks of{" "}
        {nodes.length === 1 ? nodes[0] : `these ${nodes.length} nodes`} goes, local checkpoints too. This cannot be
        undone.
      </p>
    </Notice>
  );
}

export function wipePhrase(nodes: string[]): string {
  return `wipe ${nodes.length === 1 ? (nodes[0] ?? "") : `${nodes.length} nodes`}`;
}

interface ChooseProps {
  title: string;
  nodes: string[];
  choices: Choice[];
  /** The nodes' open tickets. */
  tickets: number[];
  act: (choice: Choice, reason: string) => Promise<unknown>;
}

/** The open ticket in a node's explanation, if it has one. */
export function openTicket({ state, ticket }: Explanation): number | null {
  return state === "awaiting-technician" ? ticket : null;
}

/** Tells the controller which warnings were accepted for this node. It refuses the action without them. */
export function acknowledged(why: Explanation, wipes: boolean): object {
  return { confirm: wipes ? wipePhrase([why.node]) : null, cancel_ticket: openTicket(why) };
}

export function ChooseAction({ title, nodes, choices, tickets, act }: ChooseProps): JSX.Element {
  const [chosen, setChosen] = useState<Choice>();
  const [nobodyThere, setNobodyThere] = useState(false);
  const wipes = chosen?.loses_data ?? false;
  const cancels = tickets.length > 0 && chosen?.action !== "ticket";
  return (
    <Confirm
      title={title}
      verb={chosen ? `Order ${chosen.action}` : "Order"}
      incomplete={chosen === undefined || (cancels && !nobodyThere)}
      phrase={wipes ? wipePhrase(nodes) : undefined}
      act={async (reason) => chosen && act(chosen, reason)}
    >
      <div class="choices" role="radiogroup" aria-label="Action">
        {choices.map((each) => (
          <label key={each.action}>
            <input type="radio" name="action" checked={each === chosen} onChange={() => setChosen(each)} />
            <span>
              <strong>{each.action}</strong>
              {each.loses_data && <span class="badge bad">Loses data</span>}
              <br />
              <span class="quiet">
                {effectOf(each.action)} {each.successes + each.failures > 0 && `${recordOf(each)}.`}
              </span>
            </span>
          </label>
        ))}
      </div>
      <p>
        The node is cordoned at once.{" "}
        {chosen?.action === "validate"
          ? "Its jobs run on until they end."
          : "Any job on it gets the policy's time to end, and is then evicted on your authority."}
      </p>
      {cancels && (
        <Notice tone="bad">
          <div class="stack">
            <p>
              <strong>A technician may have their hands in it.</strong> This cancels the open{" "}
              {tickets.length === 1 ? "ticket" : "tickets"} {tickets.join(", ")}.
            </p>
            <label class="row">
              <input type="checkbox" checked={nobodyThere} onChange={() => setNobodyThere(!nobodyThere)} />I have made
              sure that nobody is working on it
            </label>
          </div>
        </Notice>
      )}
      {wipes && <DataWarning nodes={nodes} />}
    </Confirm>
  );
}

const LENGTHS = [
  ["", "Until someone ends it"],
  ["1h", "1 hour"],
  ["4h", "4 hours"],
  ["24h", "1 day"],
  ["7d", "1 week"],
] as const;

/** The scope's orders of this kind when the dialog opened. The controller refuses if there is another by now. */
function useOrdersSeen(kind: Suspension["kind"], scope: string): Suspension[] {
  const all = useSituation().overview.data?.suspensions ?? [];
  return useState(all.filter((each) => each.kind === kind && each.scope === scope))[0];
}

interface SuspendProps extends Pick<Suspension, "kind" | "scope"> {
  title: string;
  verb: string;
  effect: string;
}

export function Suspend({ kind, scope, title, verb, effect }: SuspendProps): JSX.Element {
  const [length, setLength] = useState("");
  const expect = useOrdersSeen(kind, scope);
  return (
    <Confirm
      title={title}
      verb={verb}
      needsReason={kind === "exclusion"}
      act={(reason) => command("suspensions", { kind, scope, reason, for: length || null, expect })}
    >
      <p>{effect}</p>
      <Select label="For how long" value={length} options={LENGTHS} onChange={setLength} />
    </Confirm>
  );
}

export function EndSuspension({ order: { kind, scope } }: { order: Suspension }): JSX.Element {
  const expect = useOrdersSeen(kind, scope);
  return (
    <Confirm
      title={`End the ${kind} of ${scope === "fleet" ? "the fleet" : scope}?`}
      verb={`End the ${kind}`}
      act={(reason) => command("suspensions/end", { kind, scope, reason, expect })}
    >
      <p>
        Whatever has waited for it goes on at once, within the policy&apos;s limits.
        {kind === "maintenance" && " Every window that is booked for this scope ends."}
      </p>
    </Confirm>
  );
}
