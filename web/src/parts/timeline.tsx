import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { byId, readAll, useLive } from "../api/live";
import type { Entry } from "../api/types";
import { clock, day, groupBy } from "../text/format";
import { Export } from "./acting";
import { Badge, NodeLink } from "./badges";
import { Card, Empty, Loaded, type Tone } from "./layout";

const TONES: Record<string, Tone> = {
  diagnosis: "bad",
  page: "warn",
  breaker: "warn",
  action: "info",
  release: "good",
};

export function Entries({ entries, named = false }: { entries: Entry[]; named?: boolean }): JSX.Element {
  return (
    <div class="timeline">
      {[...groupBy(entries, (each) => day(each.time))].map(([date, ofDay]) => (
        <div key={date}>
          <h3>{date}</h3>
          <ol>
            {ofDay.map((entry) => (
              <li key={entry.id}>
                <time dateTime={entry.time}>{clock(entry.time)}</time>
                <span>
                  <Badge tone={TONES[entry.kind] ?? "plain"}>{entry.kind}</Badge>
                </span>
                <p>
                  {named && entry.node && <NodeLink name={entry.node} />} {entry.text}
                  {entry.actor !== "gpumend" && <span class="quiet"> — {entry.actor}</span>}
                </p>
              </li>
            ))}
          </ol>
        </div>
      ))}
    </div>
  );
}

const STEP = 25;

/** The history of a node, or of the fleet, newest first. */
export function Timeline({ title, node }: { title: string; node?: string }): JSX.Element {
  const filter = node === undefined ? "" : `node=${encodeURIComponent(node)}&`;
  // Where each page that has been turned to starts.
  const [pages, setPages] = useState<number[]>([]);
  const live = useLive<Entry[]>(`history?${filter}order=newest&limit=${STEP + 1}&after=${pages.at(-1) ?? 0}`);
  const last = live.data?.[STEP] && live.data[STEP - 1];
  const rows = async (): Promise<(string | null)[][]> => [
    ["time", "node", "kind", "actor", "text", "serial"],
    ...(await readAll<Entry>(`history?${filter}`, byId)).map((e) => [
      e.time,
      e.node,
      e.kind,
      e.actor,
      e.text,
      e.serial,
    ]),
  ];
  return (
    <Card title={title} tools={node !== undefined && <Export name={`history-${node}`} rows={rows} />}>
      <Loaded live={live}>
        {(entries) =>
          entries.length === 0 ? (
            <Empty>Nothing has happened yet.</Empty>
          ) : (
            <Entries entries={entries.slice(0, STEP)} named={node === undefined} />
          )
        }
      </Loaded>
      {(last !== undefined || pages.length > 0) && (
        <div class="row end">
          <button type="button" disabled={pages.length === 0} onClick={() => setPages(pages.slice(0, -1))}>
            Newer
          </button>
          <button type="button" disabled={!last} onClick={() => last && setPages([...pages, last.id])}>
            Older
          </button>
        </div>
      )}
    </Card>
  );
}
