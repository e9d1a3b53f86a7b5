import type { ComponentChildren, JSX } from "preact";
import { type Situation, useSituation } from "../../api/situation";
import type { Overview } from "../../api/types";
import { Badge, When } from "../../parts/badges";
import { Card, Empty, Loaded, type Tone, useSome } from "../../parts/layout";
import { href } from "../../router";
import { capital, counted, groupBy, someOf } from "../../text/format";
import { inConsoleTerms } from "../../text/steps";
import { groupsOf } from "../approvals/list";

interface Item {
  tone: Tone;
  kind: string;
  title: string;
  detail: ComponentChildren;
  link: string;
}

function unwatched(names: string[], why: string): Item[] {
  const [first] = names;
  if (first === undefined) return [];
  const title = `Faults go unseen on ${someOf(names)}`;
  return [{ tone: "warn", kind: "Agent", title, detail: why, link: `${href("fleet")}?state=unwatched&as=list` }];
}

/** The most pressing first. */
function itemsOf(fleet: Overview, { breakers, approvals, tickets }: Situation): Item[] {
  const items: Item[] = [];
  for (const { scope, cause, nodes } of breakers.data ?? []) {
    const title = `${counted(nodes.length, "node")} failed together in ${scope}`;
    items.push({ tone: "bad", kind: "Breaker", title, detail: capital(cause), link: href("incidents") });
  }
  for (const { action, signature, members, link } of groupsOf(approvals.data ?? [])) {
    const [{ repair, summary, loses_data }] = members;
    const detail = (
      <>
        {loses_data && <Badge tone="bad">Loses data</Badge>} {members.length === 1 ? summary : signature} · asked{" "}
        <When time={repair.created} />
      </>
    );
    const title = `${capital(action)} ${someOf(members.map((each) => each.node))}`;
    items.push({ tone: "warn", kind: "Approval", title, detail, link });
  }
  const stuck = fleet.incidents.filter((each) => each.stuck);
  for (const [waitsFor, [first, ...others]] of groupBy(stuck, (each) => each.waiting_for)) {
    if (first === undefined) continue;
    const names = someOf([first, ...others].map((each) => each.node));
    const title = others.length > 0 ? `${names} cannot go on` : `${names}: ${first.summary}`;
    const link = others.length > 0 ? href("incidents") : href("nodes", first.node);
    items.push({ tone: "warn", kind: "Stuck", title, detail: `Waiting for ${inConsoleTerms(waitsFor)}`, link });
  }
  const [oldest, ...newer] = tickets.data ?? [];
  if (oldest) {
    const detail = (
      <>
        {newer.length > 0 ? `${counted(newer.length + 1, "ticket")}, the oldest` : `${oldest.summary} ·`} opened{" "}
        <When time={oldest.created} />
      </>
    );
    const title = `A technician is needed at ${someOf([oldest, ...newer].map((each) => each.host ?? each.node))}`;
    const link = newer.length > 0 ? href("tickets") : href("tickets", oldest.id);
    items.push({ tone: "info", kind: "Ticket", title, detail, link });
  }
  return items.concat(
    unwatched(fleet.stale, "The agent has fallen silent"),
    unwatched(fleet.blind, "The agent cannot read the kernel log"),
    unwatched(fleet.missing, "No agent has enrolled"),
  );
}

export function Attention({ fleet }: { fleet: Overview }): JSX.Element {
  const situation = useSituation();
  const lists = [situation.breakers, situation.approvals, situation.tickets];
  // Shown as each list came, the items would move under the pointer.
  const coming = lists.some((each) => !each.data && !each.error);
  const [items, more] = useSome(coming ? [] : itemsOf(fleet, situation), 8);
  // "Nothing" must not be said while a list is still unread.
  const unread = lists.find((each) => !each.data);
  return (
    <Card title="Needs a person">
      {items.length > 0 && (
        <ul class="attention">
          {items.map(({ tone, kind, title, detail, link }) => (
            <li key={kind + title}>
              <a href={link}>
                <Badge tone={tone}>{kind}</Badge>
                <strong>{title}</strong>
                <span class="quiet">{detail}</span>
              </a>
            </li>
          ))}
        </ul>
      )}
      {more}
      {unread ? (
        <Loaded<unknown> live={unread}>{() => null}</Loaded>
      ) : (
        items.length === 0 && <Empty>Nothing needs a person now.</Empty>
      )}
    </Card>
  );
}
