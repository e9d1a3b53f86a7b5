import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Cell } from "../api/cell";
import type { Live } from "../api/live";
import { figure, sentence } from "../text/format";

interface Parent {
  children?: ComponentChildren;
}

export const pageTitle = new Cell("");

export function Heading({ title, note, children }: Parent & { title: string; note?: ComponentChildren }): JSX.Element {
  useEffect(() => {
    pageTitle.value = title;
  }, [title]);
  return (
    <header class="heading">
      <div>
        <h1>{title}</h1>
        {note && <p class="quiet">{note}</p>}
      </div>
      <div class="row">{children}</div>
    </header>
  );
}

export function Card({ title, tools, children }: Parent & { title: string; tools?: ComponentChildren }): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {tools && <div class="row">{tools}</div>}
      </header>
      {children}
    </section>
  );
}

export function Empty({ children }: Parent): JSX.Element {
  return <p class="empty">{children}</p>;
}

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export function Notice({
  tone,
  role,
  children,
}: Parent & { tone: Tone; role?: "status" | "alert" | undefined }): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={role}>
      {children}
    </div>
  );
}

export function Problem({ reason }: { reason: string }): JSX.Element | null {
  return reason ? (
    <Notice tone="bad" role="alert">
      {sentence(reason)}
    </Notice>
  ) : null;
}

/** Shows what has been read, or that it is being read, or why it cannot be. */
export function Loaded<T>({
  live,
  children,
}: {
  live: Live<T>;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  if (live.data !== undefined) return <>{children(live.data)}</>;
  if (live.error) return <Problem reason={live.error.message} />;
  return (
    <p class="empty loading" role="status">
      Loading…
    </p>
  );
}

export function Stat({ label, value, children }: Parent & { label: string; value: string }): JSX.Element {
  return (
    <div class="stat">
      <span class="quiet">{label}</span>
      <strong>{value}</strong>
      <span class="quiet">{children}</span>
    </div>
  );
}

export function Fact({ label, children }: Parent & { label: string }): JSX.Element {
  return (
    <div>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </div>
  );
}

export interface Column<T> {
  label: string;
  cell: (item: T) => ComponentChildren;
  kind?: "number" | "tight";
}

/** The first of a long list, and a button for more. */
export function useSome<T>(items: T[], step: number): [T[], JSX.Element | null] {
  const [most, setMost] = useState(step);
  const rest = items.length - most;
  const more = (
    <button type="button" class="more" onClick={() => setMost(most * 4)}>
      {rest <= 3 * most ? `Show ${figure(rest)} more` : `Show ${figure(3 * most)} of ${figure(rest)} more`}
    </button>
  );
  return [items.slice(0, most), rest > 0 ? more : null];
}

interface TableProps<T> {
  items: T[];
  columns: Column<T>[];
  keyOf?: (item: T) => string | number;
  empty?: string;
  step?: number;
}

/** On a phone each row becomes a block, with its columns' labels. */
export function Table<T>({ items, columns, keyOf, empty = "None.", step = 25 }: TableProps<T>): JSX.Element {
  const [shown, more] = useSome(items, step);
  if (items.length === 0) return <Empty>{empty}</Empty>;
  return (
    <>
      <table class={columns.length > 3 ? "stacks" : undefined}>
        <thead>
          <tr>
            {columns.map(({ label, kind }) => (
              <th key={label} scope="col" class={kind}>
                {label}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((item, index) => (
            <tr key={keyOf?.(item) ?? index}>
              {columns.map(({ label, kind, cell }) => (
                <td key={label} class={kind} data-label={label}>
                  {cell(item)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}
