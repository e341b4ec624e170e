import type { JSX } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { isReachable, NoAnswer, session } from './data/api.ts';
import { IdentityContext } from './data/identity.ts';
import { clearLocation } from './data/navigation.ts';
import { noteTokenName, sessionsToEnd, signIn } from './data/sign-in.ts';
import { useCommand } from './data/use-command.ts';
import { useQuery } from './data/use-query.ts';
import { Form, Problem } from './parts/controls.tsx';
import { Shell } from './shell.tsx';

const CODE = /^#code=(\w*)/;

/** Shows the console if there is a session, and otherwise trades a link's code or a token for one. */
export function App(): JSX.Element | null {
  const secret = session.value;
  const signingIn = useCommand();

  useLayoutEffect(() => {
    const takeCode = (): void => {
      const [, code] = CODE.exec(location.hash) ?? [];
      if (code === undefined) return;
      clearLocation();
      signingIn.run(() => signIn(code, 'that address has been used, or has expired.'));
    };
    takeCode();
    addEventListener('hashchange', takeCode);
  }, []);

  if (signingIn.isBusy) return null;
  return secret ? <SignedIn key={secret} /> : <SignInPage linkProblem={signingIn.problem} />;
}

function SignedIn(): JSX.Element {
  const { data: identity, problem } = useQuery('console/session');
  const isOffline = !isReachable.value;
  if (!identity) return <Problem text={isOffline ? new NoAnswer().message : problem} />;
  noteTokenName(identity.name);
  return (
    <IdentityContext.Provider value={identity}>
      <Shell />
    </IdentityContext.Provider>
  );
}

function SignInPage({ linkProblem }: { readonly linkProblem: string | undefined }): JSX.Element {
  const command = useCommand();
  const submit = (form: FormData): Promise<void> =>
    command.run(() => signIn(String(form.get('token')).trim(), 'that token is wrong, expired or revoked.'));
  return (
    <main class="sign-in" aria-busy={command.isBusy}>
      <img src="icon.svg" alt="" width="48" height="48" />
      <h1>Sign in to Midge</h1>
      <Problem text={command.problem ?? linkProblem} />
      {sessionsToEnd.value > 0 && !isReachable.value && (
        <p role="status">
          You are signed out, and this browser has forgotten the session. The gateway cannot be reached; it is told when
          it is back, if this page is still open.
        </p>
      )}
      <p>
        Run <code>midge console</code> on the gateway, and open the address that it prints.
      </p>
      <Form onSubmit={submit}>
        <label>
          Or paste an API token
          <input name="token" type="password" autocomplete="off" required />
        </label>
        <button type="submit" class="primary">
          Sign in
        </button>
      </Form>
    </main>
  );
}
