import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { within } from '../../../runtime/base/errors.ts';
import { formatDuration } from '../../../runtime/base/units.ts';
import { fromJson, parseJson } from '../../../runtime/encoding/json.ts';
import type { Receipt } from '../../../runtime/node/commands/ask.ts';
import { COMMAND_LIFETIME, failureIn } from '../../../runtime/node/commands/outcome.ts';
import { useDraft } from '../data/tab-storage.ts';
import { commandFor, type Send } from '../data/use-command.ts';
import { CommandProblem, Form, optionsOf } from '../parts/controls.tsx';
import { Card } from '../parts/page.tsx';
import { Ago, Badge, Json, SafeText } from '../parts/text.tsx';

interface Props {
  readonly address: string;
  /** Unknown while its node is offline, when the name must be typed. */
  readonly offered: readonly string[] | undefined;
  readonly onDone: () => void;
}

interface Answered {
  readonly action: string;
  readonly receipt: Receipt;
}

const LIFETIMES = [COMMAND_LIFETIME, 300_000, 3_600_000];
/** Long enough to hear that a command with the default lifetime has expired. */
const WAIT = COMMAND_LIFETIME + 5000;

export function Actions({ address, offered, onDone }: Props): JSX.Element {
  const draft = useDraft(`call/${address}`, { action: '', args: '', expires: String(COMMAND_LIFETIME) });
  const command = commandFor<Answered>(`call/${address}`);
  const { success } = command;
  const { action } = draft.values;
  // The list may come at any time. It must not replace a name that is being typed, or one that it lacks.
  const [isTyping, setTyping] = useState(false);
  const choices = !isTyping && (action === '' || offered?.includes(action)) ? offered : undefined;

  async function callAction(send: Send): Promise<Answered> {
    const typed = draft.values.args.trim();
    const args = typed ? within('the arguments', () => parseJson(typed)) : undefined;
    const content = { action: action.trim(), args };
    // A typed `{ "$bytes": … }` must become bytes here, or the client would escape it as data.
    const message = fromJson({ performative: 'request', receivers: [address], content }, 'message', 1);
    const expires = Number(draft.values.expires) || undefined;
    const receipt = await send('POST', 'messages', { message, expires, wait: WAIT });
    onDone();
    const failure = failureIn(receipt);
    if (failure) throw failure;
    return { action: content.action, receipt };
  }

  if (choices?.length === 0) {
    return (
      <Card title="Actions">
        <p class="muted">It offers none now.</p>
      </Card>
    );
  }
  return (
    <Card title="Actions">
      <Form onSubmit={() => command.run(callAction)}>
        <div class="pair">
          <label for="action">
            Action
            {choices ? (
              <select id="action" {...draft.field('action')} required>
                <option value="">Choose one</option>
                {optionsOf(choices.map((choice) => [choice, choice]))}
              </select>
            ) : (
              <input
                id="action"
                {...draft.field('action')}
                onFocus={() => setTyping(true)}
                autocapitalize="off"
                required
              />
            )}
          </label>
          <label>
            Expires
            <select {...draft.field('expires')}>
              {optionsOf(LIFETIMES.map((lifetime) => [String(lifetime), `in ${formatDuration(lifetime)}`]))}
              <option value="">never</option>
            </select>
          </label>
        </div>
        <label>
          Arguments, as JSON
          <textarea
            {...draft.field('args')}
            class="code"
            rows={2}
            placeholder='{ "name": "value" }'
            spellcheck={false}
          />
        </label>
        <button type="submit" class="primary" aria-busy={command.isBusy}>
          {command.isBusy ? 'Waiting for the answer…' : 'Call'}
        </button>
        <CommandProblem command={command} />
        {success && (
          <small class="muted">
            Called <SafeText text={success.result.action} /> <Ago time={success.time} />
          </small>
        )}
        <div role="status">{success && <Result receipt={success.result.receipt} />}</div>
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
