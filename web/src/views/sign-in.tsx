import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useCell } from "../api/cell";
import { Refusal } from "../api/client";
import { farewell, session, signIn } from "../api/session";
import { Button, Field, Form, useWork } from "../parts/acting";
import { Problem } from "../parts/layout";
import { hrefWith, parameter, replace } from "../router";

function inPlainWords(error: unknown): never {
  if (error instanceof Refusal && error.status === 401 && error.code !== "token-ended")
    throw new Error("the controller does not know that token");
  if (error instanceof Refusal && error.status === 403) throw new Error("that token is a program's, not a person's");
  throw error;
}

export function SignIn(): JSX.Element {
  const [token, setToken] = useState("");
  const [remember, setRemember] = useState(false);
  const work = useWork();
  const ended = useCell(farewell);

  // A link may carry a token. It must not stay in the address bar.
  const given = parameter("token");
  useEffect(() => {
    document.title = "Sign in · gpumend";
    if (!given) return;
    session.value = null; // a stored one stays, unless the link's token is good
    replace(hrefWith({ token: "" }));
    work.run(() => signIn(given, false).catch(inPlainWords));
  });

  const submit = (): Promise<void> => signIn(token.trim(), remember).catch(inPlainWords);
  return (
    <main class="sign-in">
      <div class="card">
        <h1 class="brand">
          <img src="icon.svg" alt="" width="32" height="32" />
          gpumend
        </h1>
        <Form onSubmit={() => work.run(submit)}>
          <Field label="Token" type="password" required value={token} onChange={setToken} />
          <label class="row">
            <input type="checkbox" checked={remember} onChange={() => setRemember(!remember)} />
            Stay signed in on this device
          </label>
          <Problem reason={work.problem || ended} />
          <Button kind="primary" busy={work.busy}>
            Sign in
          </Button>
        </Form>
        <p class="quiet">
          An admin makes yours with <code>gpumend tokens create</code>. The first is <code>admin.token</code>, in the
          controller&apos;s data folder.
        </p>
      </div>
    </main>
  );
}
