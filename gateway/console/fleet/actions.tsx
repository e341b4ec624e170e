import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { parseJson } from '../../../runtime/encoding/json.ts';
import { within } from '../../../runtime/errors.ts';
import { COMMAND_LIFETIME, failureIn } from '../../../runtime/node/commands.ts';
import type { Receipt } from '../../../runtime/node/operator.ts';
import { formatDuration } from '../../../runtime/units.ts';
import { call } from '../data/api.ts';
import { useCommand } from '../data/use-command.ts';
import { Form, Problem } from '../parts/controls.tsx';
import { Card } from '../parts/page.tsx';
import { Badge, Json } from '../parts/text.tsx';

interface Props {
  readonly address: string;
  /** Unknown while its node is offline, when the name must be typed. */
  readonly offered: readonly string[] | undefined;
  readonly onDone: () => void;
}

const LIFETIMES = [COMMAND_LIFETIME, 300_000, 3_600_000];
/** Long enough to hear that a command with the default lifetime has expired. */
const WAIT = COMMAND_LIFETIME + 5000;

export function Actions({ address, offered, onDone }: Props): JSX.Element {
  const { run, isBusy, problem } = useCommand();
  const [receipt, setReceipt] = useState<Receipt>();

  async function send(fields: FormData): Promise<void> {
    setReceipt(undefined);
    const typed = String(fields.get('args')).trim();
    const args = typed ? within('the arguments', () => parseJson(typed)) : undefined;
    const content = { action: String(fields.get('action')).trim(), args };
    const message = { performative: 'request', receivers: [address], content };
    const expires = Number(fields.get('expires')) || undefined;
    const answer = await call<Receipt>('POST', 'messages', { message, expires, wait: WAIT });
    onDone();
    const failure = failureIn(answer);
    if (failure) throw failure;
    setReceipt(answer);
  }

  if (offered?.length === 0) {
    return (
      <Card title="Actions">
        <p class="muted">It offers none now.</p>
      </Card>
    );
  }
  return (
    <Card title="Actions">
      <Form onSubmit={(fields) => run(() => send(fields))}>
        <div class="pair">
          <label for="action">
            Action
            {offered ? (
              <select id="action" name="action">
                {offered.map((action) => (
                  <option key={action}>{action}</option>
                ))}
              </select>
            ) : (
              <input id="action" name="action" autocapitalize="off" required />
            )}
          </label>
          <label>
            Expires
            <select name="expires">
              {LIFETIMES.map((lifetime) => (
                <option key={lifetime} value={lifetime}>
                  in {formatDuration(lifetime)}
                </option>
              ))}
              <option value="">never</option>
            </select>
          </label>
        </div>
        <label>
          Arguments, as JSON
          <textarea name="args" class="code" rows={2} placeholder='{ "name": "value" }' spellcheck={false} />
        </label>
        <button type="submit" class="primary" aria-busy={isBusy}>
          {isBusy ? 'Waiting for the answer…' : 'Call'}
        </button>
        <Problem text={problem} />
        <div role="status">{receipt && <Result receipt={receipt} />}</div>
      </Form>
    </Card>
  );
}

function Result({ receipt: { id, status, reply } }: { readonly receipt: Receipt }): JSX.Element {
  if (reply) return reply.content === undefined ? <Badge tone="good">done</Badge> : <Json value={reply.content} />;
  return (
    <p>
      No answer yet: message {id} is {status}. An answer will show in the trace, and in <code>midge inbox</code>.
    </p>
  );
}
