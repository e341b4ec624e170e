import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { GATEWAY } from '../../runtime/acl/address.ts';
import { SEVERITIES } from '../../runtime/features/reports/report.ts';
import type { Alert } from '../features/alerts/alerts.ts';
import { useMay } from './data/identity.ts';
import { linkTo, useLocation } from './data/navigation.ts';
import type { Send } from './data/use-command.ts';
import type { Query } from './data/use-query.ts';
import { deployCommand } from './parts/commands.ts';
import { CommandButton } from './parts/controls.tsx';
import { Icon } from './parts/icon.tsx';
import { Empty, Loaded, Page } from './parts/page.tsx';
import { Table } from './parts/table.tsx';
import { SafeText } from './parts/text.tsx';
import { AcknowledgedAlerts } from './situation/acknowledged-alerts.tsx';
import { ALERT_COLUMNS } from './situation/alert-columns.tsx';
import { CriticalBanner } from './situation/critical-banner.tsx';

interface Props {
  readonly alerts: Query<readonly Alert[]>;
}

const gravestFirst = (alerts: readonly Alert[]): Alert[] =>
  alerts.toSorted((a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) || b.number - a.number);

/** Stays over every page for as long as an alert is open. It has no button to acknowledge, since the alert shown can change just before a click. */
export function AlertBanner({ alerts: { data = [] } }: Props): JSX.Element {
  const { page, item } = useLocation();
  const [gravest] = page === 'alerts' && !item ? [] : gravestFirst(data);
  return (
    <div role="alert">
      <CriticalBanner />
      {gravest && (
        <a class={`banner alert ${gravest.severity}`} href={linkTo('alerts')}>
          <Icon name="alerts" />
          <strong>
            <SafeText text={gravest.text} />
          </strong>
          <span>{data.length === 1 ? 'Open the alert' : `Open ${data.length} alerts`}</span>
        </a>
      )}
    </div>
  );
}

export function AlertsPage({ alerts }: Props): JSX.Element {
  const isPast = useLocation().item === 'acknowledged';
  const tabs = (
    <div class="tabs">
      <a href={linkTo('alerts')} aria-current={!isPast}>
        Open
      </a>
      <a href={linkTo('alerts', 'acknowledged')} aria-current={isPast}>
        Acknowledged
      </a>
    </div>
  );
  return (
    <Page title="Alerts" lead="Each stays open until somebody acknowledges it." tools={tabs}>
      {isPast ? <AcknowledgedAlerts onReopen={alerts.refresh} /> : <OpenAlerts alerts={alerts} />}
    </Page>
  );
}

function OpenAlerts({ alerts }: Props): JSX.Element {
  const maySend = useMay('send');
  const command = useMay('deploy', 'fleet') ? deployCommand('watch', GATEWAY) : undefined;
  const [last, setLast] = useState<Alert>();
  async function act(send: Send, alert: Alert, action: 'acknowledge' | 'reopen'): Promise<void> {
    await send('POST', `alerts/:number/${action}`, { number: alert.number });
    setLast(action === 'acknowledge' ? alert : undefined);
    alerts.refresh();
  }
  return (
    <>
      <Loaded query={alerts}>
        {(open) => (
          <Table
            rows={gravestFirst(open)}
            keyOf={({ number }) => number}
            empty={
              <Empty title="No open alerts" command={command}>
                Agents raise them.{command && ' For one when several floods are reported close together:'}
              </Empty>
            }
            columns={{
              ...ALERT_COLUMNS,
              '': (alert) =>
                maySend && <CommandButton work={(send) => act(send, alert, 'acknowledge')}>Acknowledge</CommandButton>,
            }}
          />
        )}
      </Loaded>
      <div class="undo" role="status">
        {last && (
          <div key={last.number}>
            <span>
              Acknowledged: <SafeText text={last.text} />
            </span>
            <CommandButton work={(send) => act(send, last, 'reopen')}>Undo</CommandButton>
          </div>
        )}
      </div>
    </>
  );
}
