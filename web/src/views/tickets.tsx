import type { JSX } from "preact";
import { byId, readAll, useLive } from "../api/live";
import { useSituation } from "../api/situation";
import type { Ticket } from "../api/types";
import { Export, Select } from "../parts/acting";
import { Badge, When } from "../parts/badges";
import { Empty, Heading, Loaded, type Tone, useSome } from "../parts/layout";
import { href, hrefWith, parameter, replace } from "../router";
import type { Row } from "../text/csv";
import { capital, counted, naturally, partOf, placeOf } from "../text/format";

export function progressOf({ state, validation, notice, free_to_touch, remote }: Ticket): [Tone, string] {
  if (state === "open" && remote) return ["warn", "Needs an administrator"];
  if (state === "open" && notice && !free_to_touch) return ["plain", "Not free to touch"];
  if (state === "open") return validation === "failed" ? ["bad", "Reopened"] : ["warn", "Open"];
  if (state === "cancelled") return ["plain", "Cancelled"];
  if (validation === "running") return ["info", "Validating"];
  return validation === "passed" ? ["good", "Passed"] : ["plain", "Done"];
}

function Cards({ tickets, empty }: { tickets: Ticket[]; empty: string }): JSX.Element {
  const [shown, more] = useSome(tickets, 60);
  if (tickets.length === 0) return <Empty>{empty}</Empty>;
  return (
    <>
      <div class="tickets">
        {shown.map((ticket) => {
          const [tone, word] = progressOf(ticket);
          return (
            <a key={ticket.id} class="card" href={href("tickets", ticket.id)}>
              <span class="row spread">
                <strong class="large">{capital(placeOf(ticket)) || "Place not known"}</strong>
                <Badge tone={tone}>{word}</Badge>
              </span>
              <span>
                <strong>{ticket.host ?? ticket.node}</strong> · {partOf(ticket.component)}
              </span>
              <span>{ticket.summary}</span>
              <span class="quiet">
                Ticket {ticket.id}, opened <When time={ticket.created} />
              </span>
            </a>
          );
        })}
      </div>
      {more}
    </>
  );
}

async function everyTicket(): Promise<Row[]> {
  const keys = ["id", "state", "node", "hall", "rack", "slot", "signature", "summary", "created", "ended"] as const;
  return [
    [...keys, "part", "serial", "validation"],
    ...(await readAll<Ticket>("tickets", byId)).map((each) => [
      ...keys.map((key) => each[key]),
      partOf(each.component),
      each.component.serial,
      each.validation,
    ]),
  ];
}

export function TicketsView(): JSX.Element {
  const { tickets } = useSituation();
  const done = useLive<Ticket[]>("tickets?state=done&order=newest&limit=12");
  const hall = parameter("hall");
  const halls = [...new Set([hall, ...(tickets.data ?? []).map((each) => each.hall)])].filter(Boolean).sort(naturally);
  const here = (all: Ticket[]): Ticket[] => all.filter((each) => !hall || each.hall === hall);
  const onFoot = (a: Ticket, b: Ticket): number => +!a.rack - +!b.rack || naturally(placeOf(a), placeOf(b));
  const count = tickets.data?.length;
  return (
    <>
      <Heading title="Tickets" note={count ? `${counted(count, "is", "are")} open, in walking order` : ""}>
        {(halls.length > 1 || hall) && (
          <Select
            bare
            label="Hall"
            value={hall}
            options={[["", "All halls"], ...halls.map((each) => [each, `Hall ${each}`] as const)]}
            onChange={(to) => replace(hrefWith({ hall: to }))}
          />
        )}
        <Export name="tickets" rows={everyTicket} />
      </Heading>
      <Loaded live={tickets}>{(all) => <Cards tickets={here(all).sort(onFoot)} empty="No ticket is open." />}</Loaded>
      <h2>Done lately</h2>
      <Loaded live={done}>{(all) => <Cards tickets={here(all)} empty="None yet." />}</Loaded>
    </>
  );
}
