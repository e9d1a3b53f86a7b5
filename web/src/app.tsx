import type { JSX } from "preact";
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import { useCell } from "./api/cell";
import { reasonOf } from "./api/client";
import { type Session, may, session, signOut } from "./api/session";
import { type Situation, SituationContext, inForce, useSituationReader } from "./api/situation";
import { Button, DialogHost, Select, ask } from "./parts/acting";
import { When } from "./parts/badges";
import { EndSuspension } from "./parts/choosing";
import { Empty, Heading, Notice, Problem, pageTitle } from "./parts/layout";
import { address, href, parameter } from "./router";
import { capital, clock, sentence } from "./text/format";
import { THEMES, type Theme, theme } from "./theme";
import { ApprovalsView } from "./views/approvals/list";
import { DiagnoseView } from "./views/diagnose";
import { FabricView } from "./views/fabric/fabric";
import { FleetView } from "./views/fleet/fleet";
import { IncidentsView } from "./views/incidents";
import { NodeView } from "./views/node/node";
import { PolicyView } from "./views/policy/policy";
import { SignIn } from "./views/sign-in";
import { TicketView } from "./views/ticket";
import { TicketsView } from "./views/tickets";

function viewAt([section = "fleet", item, more]: string[]): JSX.Element {
  if (section === "fleet") return <FleetView />;
  if (section === "approvals") return <ApprovalsView item={item} action={more} />;
  if (section === "nodes" && item !== undefined) return <NodeView key={item} name={item} />;
  if (section === "incidents") return <IncidentsView />;
  if (section === "tickets") return item === undefined ? <TicketsView /> : <TicketView key={item} id={item} />;
  if (section === "fabric") return <FabricView />;
  if (section === "policy") return <PolicyView />;
  if (section === "diagnose") return <DiagnoseView />;
  return (
    <>
      <Heading title="No such page" />
      <Empty>
        Go to <a href={href("fleet")}>the fleet</a>.
      </Empty>
    </>
  );
}

/** An answer that one view cannot show must not take the others with it. */
function View({ parts }: { parts: string[] }): JSX.Element {
  const [error] = useErrorBoundary() as [unknown, unknown];
  return error ? <Problem reason={`this view failed (${reasonOf(error)}); reload the page`} /> : viewAt(parts);
}

function Navigation({
  user,
  situation,
  section,
}: {
  user: Session;
  situation: Situation;
  section: string;
}): JSX.Element {
  const [open, setOpen] = useState(false);
  const chosen = useCell(theme);
  const sections: [string, number | undefined][] = [
    ["fleet", 0],
    ["approvals", situation.approvals.data?.length],
    ["incidents", situation.breakers.data?.length],
    ["tickets", situation.tickets.data?.length],
    ["fabric", 0],
    ["policy", 0],
    ["diagnose", 0],
  ];
  return (
    <aside class={open ? "sidebar open" : "sidebar"}>
      <a class="brand" href={href("fleet")}>
        <img src="icon.svg" alt="" width="26" height="26" />
        gpumend
      </a>
      <button type="button" class="menu" aria-expanded={open} onClick={() => setOpen(!open)}>
        Menu
      </button>
      <nav aria-label="Views">
        {sections.map(([name, count]) => (
          <a key={name} href={href(name)} aria-current={name === section && "page"} onClick={() => setOpen(false)}>
            {capital(name)}
            {count ? <span class={name === "incidents" ? "count urgent" : "count"}>{count}</span> : null}
          </a>
        ))}
      </nav>
      <footer>
        <p>
          <strong>{user.name}</strong> <span class="quiet">as {user.role}</span>
        </p>
        <Select
          bare
          label="Theme"
          value={chosen}
          options={THEMES.map((each) => [each, `${capital(each)} theme`] as const)}
          onChange={(value) => (theme.value = value as Theme)}
        />
        <Button onPress={() => signOut()}>Sign out</Button>
      </footer>
    </aside>
  );
}

function Banners({ overview }: Pick<Situation, "overview">): JSX.Element {
  const pause = inForce(overview.data, "pause", "fleet");
  return (
    <div class="banners">
      {overview.error && (
        <Notice tone="bad" role="alert">
          <p>
            <strong>Connection lost.</strong> {sentence(overview.error.message)}{" "}
            {overview.data && `What you see is from ${clock(overview.data.time)}. `}Trying again…
          </p>
        </Notice>
      )}
      {pause && (
        <Notice tone="warn" role="status">
          <p>
            <strong>The fleet is paused</strong> by {pause.actor}
            {pause.reason && ` (${pause.reason})`}. Nothing is cordoned or repaired.{" "}
            {pause.until && (
              <>
                It ends <When time={pause.until} />.
              </>
            )}
          </p>
          {may("suspensions/end") && <Button onPress={() => ask(<EndSuspension order={pause} />)}>Resume</Button>}
        </Notice>
      )}
    </div>
  );
}

function Console({ user, parts }: { user: Session; parts: string[] }): JSX.Element {
  const situation = useSituationReader();
  const main = useRef<HTMLElement>(null);
  const title = useCell(pageTitle);
  const [section = "fleet"] = parts;
  const page = section === "approvals" ? section : parts.join("/");
  const waiting = (situation.approvals.data?.length ?? 0) + (situation.breakers.data?.length ?? 0);
  const prefix = situation.overview.error ? "(offline) " : waiting > 0 ? `(${waiting}) ` : "";

  useEffect(() => {
    document.title = `${prefix}${title} · gpumend`;
  }, [prefix, title]);
  const first = useRef(true);
  useEffect(() => {
    if (!first.current) main.current?.focus({ preventScroll: true });
    first.current = false;
    scrollTo(0, 0);
  }, [page]);

  return (
    <SituationContext.Provider value={situation}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Navigation user={user} situation={situation} section={section === "nodes" ? "fleet" : section} />
      <main ref={main} tabIndex={-1}>
        <Banners overview={situation.overview} />
        <View key={page} parts={parts} />
      </main>
      <DialogHost />
    </SituationContext.Provider>
  );
}

export function App(): JSX.Element {
  const user = useCell(session);
  const { parts } = useCell(address);
  return user && !parameter("token") ? <Console user={user} parts={parts} /> : <SignIn />;
}
