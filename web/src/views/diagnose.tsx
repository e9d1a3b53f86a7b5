import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { send } from "../api/session";
import type { Assessment } from "../api/types";
import { Button, Form, useWork } from "../parts/acting";
import { Word, toneOf } from "../parts/badges";
import { Ladder, Lines } from "../parts/evidence";
import { Card, Fact, Heading, Notice, Problem, useSome } from "../parts/layout";
import { capital, partOf, sentence, size, someOf } from "../text/format";
import { tarOf } from "../text/tar";

const LARGEST = 32 * 1024 * 1024;

const VERDICTS: Record<string, string> = {
  healthy: "The evidence shows no current fault.",
  application: "The workload is at fault. The node can stay in service.",
  degraded: "The node runs, but is impaired or at risk.",
  faulty: "The node must leave service.",
  inconclusive: "The evidence is not enough to tell.",
};

function Finding({ diagnosis }: { diagnosis: Assessment["diagnoses"][number] }): JSX.Element {
  const { component, node, ranks, ladder } = diagnosis;
  return (
    <Card title={diagnosis.summary} tools={<Word word={diagnosis.verdict} />}>
      <dl class="facts">
        <Fact label="Part">{partOf(component)}</Fact>
        {component.serial && <Fact label="Serial number">{component.serial}</Fact>}
        {node && <Fact label="Node">{node}</Fact>}
        {ranks.length > 0 && <Fact label="Ranks at fault">{someOf(ranks.map(String), 8)}</Fact>}
        <Fact label="Signature">{diagnosis.signature}</Fact>
      </dl>
      <p>
        <strong>Next step.</strong> {diagnosis.next_step}
      </p>
      <p>{diagnosis.explanation}</p>
      {ladder.length > 1 && <Ladder ladder={ladder} />}
      {diagnosis.evidence.length > 0 && <Lines lines={diagnosis.evidence} />}
    </Card>
  );
}

function Answer({ of, assessment }: { of: string; assessment: Assessment }): JSX.Element {
  const { verdict, notes, ignored, text } = assessment;
  const [diagnoses, more] = useSome(assessment.diagnoses, 10);
  return (
    <>
      <Notice tone={toneOf(verdict)} role="status">
        <p>
          <strong class="large">{capital(verdict)}.</strong> {VERDICTS[verdict]} <span class="quiet">From {of}.</span>
        </p>
      </Notice>
      {diagnoses.map((each, index) => (
        <Finding key={index} diagnosis={each} />
      ))}
      {more}
      {notes.length + ignored.length > 0 && (
        <Card title="Notes">
          {notes.map((note) => (
            <p key={note}>{sentence(note)}</p>
          ))}
          {ignored.length > 0 && <Lines lines={ignored.map((each) => ({ ...each, detail: `ignored: ${each.why}` }))} />}
        </Card>
      )}
      <details>
        <summary>As plain text</summary>
        <pre>{text}</pre>
      </details>
    </>
  );
}

export function DiagnoseView(): JSX.Element {
  const [text, setText] = useState("");
  const [answer, setAnswer] = useState<{ of: string; assessment: Assessment }>();
  const [hovering, setHovering] = useState(false);
  const picker = useRef<HTMLInputElement>(null);
  const work = useWork();

  const diagnose = (of: string, evidence: Blob): void =>
    work.run(async () => {
      setAnswer(undefined);
      if (evidence.size > LARGEST)
        throw new Error(
          `that is ${size(evidence.size)}, and the limit is ${size(LARGEST)}. Compress it, or use gpumend diagnose`,
        );
      // A folder, or a file that has changed, would otherwise look like a lost connection.
      const bytes = await evidence.arrayBuffer().catch(() => {
        throw new Error(`cannot read ${of}. For a folder, drop its files or an archive of it`);
      });
      setAnswer({ of, assessment: await send<Assessment>("diagnose", bytes) });
    });
  const take = (list: FileList | null | undefined): void => {
    const [first, ...others] = [...(list ?? [])];
    if (first)
      diagnose(
        someOf([first, ...others].map((each) => each.name)),
        others.length > 0 ? tarOf([first, ...others]) : first,
      );
  };

  // Anywhere on the page, since a near miss would make the browser open the file.
  useEffect(() => {
    const drag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setHovering(event.type === "dragover");
      if (event.type === "drop") take(event.dataTransfer.files);
    };
    const types = ["dragover", "dragleave", "drop"] as const;
    types.forEach((type) => addEventListener(type, drag));
    return () => types.forEach((type) => removeEventListener(type, drag));
  });

  return (
    <>
      <Heading title="Diagnose" note="Nothing is stored, and no node is touched." />
      <div class={hovering ? "card dropping" : "card"}>
        <Form onSubmit={() => diagnose("the pasted text", new Blob([text]))}>
          <label class="field">
            <span>Paste a log, or drop files here</span>
            <textarea
              rows={8}
              spellcheck={false}
              placeholder="dmesg, a job's log, nvidia-smi -q, dcgmi diag, ibstat, nccl-tests, nvidia-bug-report.log.gz…"
              value={text}
              onInput={(event) => setText(event.currentTarget.value)}
            />
          </label>
          <div class="row">
            <Button kind="primary" busy={work.busy} disabled={text.trim() === ""}>
              Diagnose
            </Button>
            <Button onPress={() => picker.current?.click()}>Choose files…</Button>
            <input
              ref={picker}
              type="file"
              multiple
              hidden
              onChange={({ currentTarget }) => {
                take(currentTarget.files);
                currentTarget.value = "";
              }}
            />
            {work.busy && <span role="status">Reading…</span>}
          </div>
          <Problem reason={work.problem} />
        </Form>
      </div>
      {answer && <Answer {...answer} />}
    </>
  );
}
