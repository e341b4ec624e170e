import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { nameOf } from '../../../runtime/acl/address.ts';
import { harmless } from '../../../runtime/base/harmless.ts';
import type { QueuedMessage } from '../../core/devices/device-queue.ts';
import { linkTo } from '../data/navigation.ts';
import type { Work } from '../data/use-command.ts';
import { useQuery } from '../data/use-query.ts';
import { CommandButton } from '../parts/controls.tsx';
import { Card, Loaded } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Ago, Badge, counted, formatCount, formatMoment, SafeText } from '../parts/text.tsx';
import type { ListedDevice } from './listing.ts';

const PAGE = 100;

const titleOf = ({ subject, agent, to }: QueuedMessage): string =>
  `${subject} for ${agent ?? to.map(nameOf).join(', ')}`;

/** What waits at the gateway for a device, except the read-only questions that the console and the command ask. */
export function Queue({
  device,
  onChange,
}: {
  readonly device: ListedDevice;
  readonly onChange: () => void;
}): JSX.Element {
  const { name, orders, deployments } = device;
  const [offset, setOffset] = useState(0);
  const queue = useQuery('devices/:name/queue', { name, kind: 'message', offset, limit: PAGE }, { every: 2000 });
  const refresh = (): void => {
    queue.refresh();
    onChange();
  };
  const pager = (total: number): JSX.Element => (
    <footer class="row">
      <button type="button" disabled={offset === 0} onClick={() => setOffset(offset - PAGE)}>
        Earlier
      </button>
      <button type="button" disabled={offset + PAGE >= total} onClick={() => setOffset(offset + PAGE)}>
        Later
      </button>
      {offset < total && (
        <span class="muted">
          Messages {formatCount(offset + 1)} to {formatCount(Math.min(offset + PAGE, total))}
        </span>
      )}
    </footer>
  );
  return (
    <Card title="Queue">
      <Loaded query={queue}>
        {({ total, messages, counts }) => {
          const amounts = { deployment: deployments.length || counts.deployment, order: orders.length, message: total };
          const summary = Object.entries(amounts).flatMap(([noun, count]) => (count > 0 ? counted(count, noun) : []));
          if (summary.length === 0) return <p class="muted">Nothing is waiting for it at the gateway.</p>;
          return (
            <>
              <p class="figure">{summary.join(', ')}</p>
              {deployments.map(({ rollout, agent, action, version }) => (
                <p key={agent}>
                  <a href={linkTo('deployments', rollout)}>Rollout {rollout}</a> will{' '}
                  {action === 'park' ? 'swap out' : action} {agent} {version} when the device is back.
                </p>
              ))}
              <Waiting
                device={name}
                messages={[...orders, ...messages]}
                view={queue.isForEarlierQuery ? undefined : offset}
                onChange={refresh}
              />
              {(offset > 0 || total > PAGE) && pager(total)}
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}

interface WaitingProps {
  readonly device: string;
  readonly messages: readonly QueuedMessage[];
  readonly view?: number;
  readonly onChange: () => void;
}

export function Waiting({ device, messages, view, onChange }: WaitingProps): JSX.Element {
  function cancelButton(message: QueuedMessage): JSX.Element | null {
    const { priority, number, mayHaveGone, canCancel } = message;
    if (mayHaveGone) return <Badge tone="medium">may have arrived</Badge>;
    if (!canCancel) return null;
    const confirm = {
      question: `Cancel ${harmless(titleOf(message))}?`,
      consequence: `${device} will never get it, and its sender is told so.`,
      action: 'Cancel it',
    };
    const cancel: Work = (send) =>
      send('DELETE', 'devices/:name/queue/:priority/:number', { name: device, priority, number }).finally(onChange);
    return (
      <CommandButton confirm={confirm} work={cancel}>
        Cancel
      </CommandButton>
    );
  }
  return (
    <Table
      rows={messages}
      keyOf={({ priority, number }) => `${priority} ${number}`}
      view={view}
      empty={null}
      columns={{
        Waiting: (message) => <SafeText text={titleOf(message)} />,
        From: ({ from }) => from && <SafeText text={from} />,
        Sent: ({ sentAt }) => sentAt && <Ago time={sentAt} />,
        Expires: ({ expiresAt }) => (expiresAt ? formatMoment(expiresAt) : 'never'),
        '': cancelButton,
      }}
    />
  );
}
