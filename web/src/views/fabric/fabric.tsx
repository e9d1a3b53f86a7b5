import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { path } from "../../api/client";
import { useLive } from "../../api/live";
import { command, may } from "../../api/session";
import type { Fabric, FabricFault, FabricTest, Link } from "../../api/types";
import { Button, Confirm, Field, ask } from "../../parts/acting";
import { NodeLink, When, Word } from "../../parts/badges";
import { Card, Empty, Heading, Loaded, Notice, Stat, Table } from "../../parts/layout";
import { href, parameter } from "../../router";
import { capital, counted, figure, percent, sentence } from "../../text/format";
import { LinkTable } from "../node/hardware";
import { Results } from "./results";

function StartTest(): JSX.Element {
  const [nodes, setNodes] = useState("");
  const start = async (reason: string): Promise<void> => {
    const test = await command<FabricTest>("fabric/tests", { nodes: nodes.split(/\s+/).filter(Boolean), reason });
    location.assign(`${href("fabric")}?test=${test.id}`);
  };
  return (
    <Confirm title="Test the fabric?" verb="Start the test" act={start}>
      <p>Sweeps run on pairs of idle nodes, as jobs that yield to real work.</p>
      <Field label="Nodes, such as gpu[01-16] (optional; otherwise every idle one)" value={nodes} onChange={setNodes} />
    </Confirm>
  );
}

function Coverage({ fabric }: { fabric: Fabric }): JSX.Element {
  return (
    <div class="stats">
      <Stat label="Nodes covered" value={percent(fabric.nodes_covered, fabric.nodes)}>
        {figure(fabric.nodes_covered)} of {figure(fabric.nodes)} swept lately
      </Stat>
      <Stat label="Uplinks covered" value={percent(fabric.uplinks_covered, fabric.uplinks)}>
        {figure(fabric.uplinks_covered)} of {figure(fabric.uplinks)} crossed lately
      </Stat>
      <Stat label="Links in trouble" value={figure(fabric.troubled_links)}>
        of {figure(fabric.links)}, on {counted(fabric.switches, "switch", "switches")}
      </Stat>
      <Stat label="Open faults" value={figure(fabric.open_faults)}>
        of switches and their cables
      </Stat>
    </div>
  );
}

function Trouble(): JSX.Element {
  const faults = useLive<FabricFault[]>("fabric/faults?order=newest", { every: 5 }).data ?? [];
  const open = faults.filter((each) => each.state !== "closed");
  const links = useLive<Link[]>("fabric/links?troubled=true", { every: 15 }).data ?? [];
  return (
    <>
      {open.length > 0 && (
        <Card title="Open faults">
          <Table
            items={open}
            columns={[
              { label: "Switch", kind: "tight", cell: (each) => <NodeLink name={each.switch} /> },
              { label: "State", kind: "tight", cell: (each) => <Word word={each.state} /> },
              { label: "Fault", cell: (each) => each.summary },
              { label: "Waits for", cell: (each) => capital(each.waiting_for) },
            ]}
          />
        </Card>
      )}
      {links.length > 0 && (
        <Card title="Links in trouble">
          <LinkTable links={links} />
        </Card>
      )}
    </>
  );
}

function Test({ id }: { id: string }): JSX.Element {
  const live = useLive<FabricTest>(path`fabric/tests/${id}`);
  return (
    <Loaded live={live}>
      {(test) => (
        <>
          <Card title={`Test ${test.id}`} tools={<Word word={test.state} />}>
            <p class="quiet">
              {sentence(test.reason)} Begun <When time={test.created} />; {counted(test.sweeps, "sweep")} in{" "}
              {counted(test.rounds, "round")}.
            </p>
            {test.outcome && <p>{sentence(test.outcome)}</p>}
            {test.findings.map(({ candidates, confidence, node }, index) => (
              <Notice key={index} tone="bad">
                <p>
                  <strong>At fault: {candidates.join(", or ")}</strong>, with{" "}
                  {Math.floor(1000 * confidence + 1e-6) / 10}% confidence.
                </p>
                {node && <NodeLink name={node} />}
              </Notice>
            ))}
            {test.doubts.map((doubt) => (
              <p key={doubt}>{sentence(doubt)}</p>
            ))}
          </Card>
          <Results test={test} />
        </>
      )}
    </Loaded>
  );
}

function Tests({ tests }: { tests: FabricTest[] }): JSX.Element {
  const shown = parameter("test") || (tests.find((each) => each.sweeps > 0) ?? tests[0])?.id.toString();
  return (
    <>
      {shown !== undefined && <Test key={shown} id={shown} />}
      <Card title="Tests">
        <Table
          items={tests}
          step={6}
          empty="No test has run yet."
          columns={[
            { label: "Test", kind: "tight", cell: ({ id }) => <a href={`${href("fabric")}?test=${id}`}>Test {id}</a> },
            { label: "State", kind: "tight", cell: (each) => <Word word={each.state} /> },
            { label: "Begun", kind: "tight", cell: (each) => <When time={each.created} /> },
            { label: "Reason", cell: (each) => capital(each.reason) },
            { label: "Outcome", cell: (each) => capital(each.outcome) },
          ]}
        />
      </Card>
    </>
  );
}

export function FabricView(): JSX.Element {
  const live = useLive<Fabric>("fabric", { every: 5 });
  const tests = useLive<FabricTest[]>("fabric/tests?order=newest&limit=24", { every: 5 });
  const known = live.data !== undefined && (live.data.surveyed !== null || live.data.links > 0);
  const note = live.data?.surveyed && (
    <>
      Surveyed <When time={live.data.surveyed} />
    </>
  );
  return (
    <>
      <Heading title="Fabric" note={note}>
        {known && may("fabric/tests") && <Button onPress={() => ask(<StartTest />)}>Test the fabric…</Button>}
      </Heading>
      <Loaded live={live}>
        {(fabric) => (
          <>
            {fabric.problems.map((problem) => (
              <Notice key={problem} tone="warn">
                {sentence(problem)}
              </Notice>
            ))}
            {known ? <Coverage fabric={fabric} /> : <Empty>The fabric has not been surveyed.</Empty>}
            {known && <Trouble />}
            {known && <Loaded live={tests}>{(all) => <Tests tests={all} />}</Loaded>}
          </>
        )}
      </Loaded>
    </>
  );
}
