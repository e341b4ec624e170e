import type { JSX } from 'preact';
import type { AcknowledgedAlert } from '../../features/alerts/acknowledged-alerts.ts';
import { useMay } from '../data/identity.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import type { Send } from '../data/use-command.ts';
import { useQuery } from '../data/use-query.ts';
import { CommandButton } from '../parts/controls.tsx';
import { Empty, Loaded } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Ago, counted } from '../parts/text.tsx';
import { ALERT_COLUMNS } from './alert-columns.tsx';

export function AcknowledgedAlerts({ onReopen }: { readonly onReopen: () => void }): JSX.Element {
  const { after } = useLocation().query;
  const maySend = useMay('send');
  const page = useQuery('alerts/acknowledged', { after }, { every: 3000 });
  async function reopen(send: Send, { number }: AcknowledgedAlert): Promise<void> {
    await send('POST', 'alerts/:number/reopen', { number });
    page.refresh();
    onReopen();
  }
  return (
    <Loaded query={page}>
      {({ alerts, next, forgotten }) => (
        <>
          <Table
            rows={alerts}
            keyOf={({ acknowledgement }) => acknowledgement}
            empty={<Empty title="No acknowledged alerts">They show here, and can be opened again.</Empty>}
            columns={{
              ...ALERT_COLUMNS,
              Acknowledged: ({ acknowledgedAt, acknowledgedBy }) => (
                <>
                  <Ago time={acknowledgedAt} /> by {acknowledgedBy}
                </>
              ),
              '': (alert) =>
                alert.reopenedAs !== null ? (
                  <span class="muted">Reopened</span>
                ) : (
                  maySend && <CommandButton work={(send) => reopen(send, alert)}>Reopen</CommandButton>
                ),
            }}
          />
          <div class="row">
            {after && (
              <a class="button" href={linkTo('alerts', 'acknowledged')}>
                Latest
              </a>
            )}
            {next !== null && (
              <a class="button" href={linkTo('alerts', 'acknowledged', { after: next })}>
                Older
              </a>
            )}
            {next === null && forgotten > 0 && (
              <span class="muted">The gateway no longer keeps {counted(forgotten, 'older alert')}.</span>
            )}
          </div>
        </>
      )}
    </Loaded>
  );
}
