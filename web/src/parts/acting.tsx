import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Cell, useCell } from "../api/cell";
import { reasonOf } from "../api/client";
import { type Row, toCsv } from "../text/csv";
import { Problem } from "./layout";

export interface Work {
  busy: boolean;
  problem: string;
  /** Does nothing while an earlier task runs. */
  run: (task: () => Promise<unknown>) => void;
}

export function useWork(): Work {
  const running = useRef(false);
  const [state, setState] = useState({ busy: false, problem: "" });
  const run = (task: () => Promise<unknown>): void => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true, problem: "" });
    const end = (problem: string): void => {
      running.current = false;
      setState({ busy: false, problem });
    };
    task().then(
      () => end(""),
      (error: unknown) => end(reasonOf(error)),
    );
  };
  return { ...state, run };
}

interface ButtonProps {
  /** Without one, it submits its form. */
  onPress?: () => void;
  kind?: "primary" | "danger" | "primary huge";
  busy?: boolean;
  disabled?: boolean;
  children: ComponentChildren;
}

/** It ignores the second click of a double click, even one that began on a button that has since gone. */
export function Button({ onPress, kind, busy = false, disabled, children }: ButtonProps): JSX.Element {
  return (
    <button
      type={onPress ? "button" : "submit"}
      class={kind}
      disabled={disabled}
      aria-busy={busy}
      onClick={(event) => {
        if (event.detail > 1 || busy) event.preventDefault();
        else onPress?.();
      }}
    >
      {children}
    </button>
  );
}

export function Form({ onSubmit, children }: { onSubmit: () => void; children: ComponentChildren }): JSX.Element {
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}

interface FieldProps {
  label: ComponentChildren;
  value: string;
  onChange: (value: string) => void;
  required?: boolean;
  type?: "text" | "password";
}

export function Field({ label, value, onChange, required, type = "text" }: FieldProps): JSX.Element {
  return (
    <label class="field">
      <span>{label}</span>
      <input
        type={type as "text"}
        value={value}
        required={required}
        autocomplete={type === "password" ? "current-password" : "off"}
        autocapitalize="none"
        spellcheck={false}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </label>
  );
}

interface SelectProps {
  label: string;
  value: string;
  options: readonly (readonly [value: string, label: string])[];
  onChange: (value: string) => void;
  bare?: boolean;
}

export function Select({ label, value, options, onChange, bare = false }: SelectProps): JSX.Element {
  const select = (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {options.map(([each, text]) => (
        <option key={each} value={each}>
          {text}
        </option>
      ))}
    </select>
  );
  return bare ? (
    select
  ) : (
    <label class="field">
      <span>{label}</span>
      {select}
    </label>
  );
}

const dialog = new Cell<JSX.Element | null>(null);

/** Opens a Confirm. It keeps the facts that it was opened with, whatever changes behind it. */
export function ask(confirm: JSX.Element): void {
  dialog.value = confirm;
}

export function DialogHost(): JSX.Element | null {
  useEffect(() => {
    const close = (): void => {
      dialog.value = null;
    };
    addEventListener("hashchange", close);
    return () => {
      removeEventListener("hashchange", close);
      close();
    };
  }, []);
  return useCell(dialog);
}

interface ConfirmProps {
  title: string;
  verb: string;
  act: (reason: string) => Promise<unknown>;
  needsReason?: boolean;
  incomplete?: boolean;
  /** What must be typed first, for something that cannot be undone. */
  phrase?: string | undefined;
  children?: ComponentChildren;
}

export function Confirm({
  title,
  verb,
  act,
  needsReason = false,
  incomplete,
  phrase,
  children,
}: ConfirmProps): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const work = useWork();
  const [reason, setReason] = useState("");
  const [typed, setTyped] = useState("");
  useLayoutEffect(() => element.current?.showModal(), []);

  const ready =
    !incomplete && (phrase === undefined || typed.trim() === phrase) && (!needsReason || reason.trim() !== "");
  const close = (): void => element.current?.close();
  return (
    <dialog
      ref={element}
      aria-labelledby={heading}
      onCancel={(event) => work.busy && event.preventDefault()}
      onClose={() => (dialog.value = null)}
      // The key that opened it may still be held.
      onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
    >
      <Form onSubmit={() => ready && work.run(() => act(reason.trim()).then(close))}>
        <h2 id={heading}>{title}</h2>
        {children}
        {phrase !== undefined && (
          <Field
            label={
              <>
                To confirm, type <code>{phrase}</code>
              </>
            }
            value={typed}
            onChange={setTyped}
          />
        )}
        <Field label={needsReason ? "Reason" : "Reason (optional)"} value={reason} onChange={setReason} />
        <Problem reason={work.problem} />
        <div class="row end">
          <Button onPress={close} disabled={work.busy}>
            Cancel
          </Button>
          <Button kind={phrase === undefined ? "primary" : "danger"} busy={work.busy} disabled={!ready}>
            {verb}
          </Button>
        </div>
      </Form>
    </dialog>
  );
}

export function Export({ name, rows }: { name: string; rows: () => Row[] | Promise<Row[]> }): JSX.Element {
  const work = useWork();
  const save = async (): Promise<void> => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([toCsv(await rows())], { type: "text/csv" }));
    link.download = `gpumend-${name}.csv`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  };
  return (
    <>
      <Problem reason={work.problem} />
      <Button busy={work.busy} onPress={() => work.run(save)}>
        Export CSV
      </Button>
    </>
  );
}
