import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { session } from "../api/session";
import { checkSession, signIn } from "../api/signin";
import { Copyable } from "../ui/Button";
import { Field, Form } from "../ui/Form";
import { Loading, Notice } from "../ui/State";

const askAgain = 2000;

/** Stands in for every page until the browser is signed in. The address stays, so that page follows. */
export function Gate(): JSX.Element {
  const now = session.value;
  const problem = now.state === "in" ? undefined : now.problem;
  useEffect(() => {
    document.title = now.state === "out" ? "Sign in · Super Farm" : "Super Farm";
    const stop = new AbortController();
    // A tab that slept may have missed that another has signed in.
    addEventListener("focus", () => checkSession(problem), { signal: stop.signal });
    const timer = now.state === "unknown" && problem ? setTimeout(checkSession, askAgain) : undefined;
    return () => [stop.abort(), clearTimeout(timer)];
  }, [now]);

  return (
    <main class="gate">
      <div class="card stack">
        <img src="/icon.svg" alt="" width={40} height={40} />
        <h1>{now.state === "out" ? "Sign in to Super Farm" : "Super Farm"}</h1>
        {problem && <Notice tone="warn" text={problem} />}
        {now.state === "out" ? (
          <>
            <p>This command opens the panel, signed in:</p>
            <Copyable text="sf open" what="the command" />
            <div class="or hint">or</div>
            <Form submit="Sign in" onSubmit={(entries) => signIn({ token: entries.text("token") })}>
              <Field name="token" label="Token" type="password" required hint="The farm's owner makes one with `sf token create`." />
            </Form>
          </>
        ) : (
          <Loading />
        )}
      </div>
    </main>
  );
}
