import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { GATEWAY } from '../../runtime/acl/address.ts';
import { SEVERITIES } from '../../runtime/features/reports/report.ts';
import type { AcknowledgedAlert } from '../features/alerts/acknowledged-alerts.ts';
import type { Alert } from '../features/alerts/alerts.ts';
import { useMay } from './data/identity.ts';
import { linkTo, linkToList, useLocation } from './data/navigation.ts';
import type { Send } from './data/use-command.ts';
import { type Query, useQuery } from './data/use-query.ts';
import { resumeFollowing } from './map/camera.ts';
import { deployCommand } from './parts/commands.ts';
import { CommandButton, LinkButton } from './parts/controls.tsx';
import { Icon } from './parts/icon.tsx';
import { Empty, Loaded, Page } from './parts/page.tsx';
import { Table } from './parts/table.tsx';
import { Ago, Badge, counted, formatPosition, SafeText } from './parts/text.tsx';
import { whereOf } from './situation/report-row.tsx';

interface Props {
  readonly alerts: Query<readonly Alert[]>;
}

const OPEN_CRITICAL = { severity: 'critical', acknowledged: false, order: 'newest', limit: 10 } as const;

const bySeverity = (alerts: readonly Alert[]): Alert[] =>
  alerts.toSorted((a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) || b.number - a.number);

/** Shown over every page while an alert is open. It has no Acknowledge button: the alert may change just before a click. */
export function AlertBanner({ alerts: { data = [] } }: Props): JSX.Element {
  const { page, item } = useLocation();
  const [worst] = page === 'alerts' && !item ? [] : bySeverity(data);
  return (
    <div role="alert">
      <CriticalBanner />
      {worst && (
        <a class={`banner alert ${worst.severity}`} href={linkTo('alerts')}>
          <Icon name="alerts" />
          <strong>
            <SafeText text={worst.text} />
          </strong>
          <span>{data.length === 1 ? 'Open the alert' : `Open ${data.length} alerts`}</span>
        </a>
      )}
    </div>
  );
}

/** Shows over every page the latest critical report that nobody has acknowledged, other than the one that is open. */
function CriticalBanner(): JSX.Element | null {
  const { page, item, query } = useLocation();
  const { data } = useQuery('reports', OPEN_CRITICAL, { every: 1500 });
  const [latest, ...others] = data?.reports.filter(({ number }) => page !== 'reports' || String(number) !== item) ?? [];
  if (!latest) return null;
  const link = page === 'reports' ? linkTo(page, latest.number, query) : linkToList('reports', latest.number);
  return (
    <a class="banner alert critical" href={link}>
      <Icon name="reports" />
      <strong>
        <SafeText text={`Critical: ${whereOf(latest)} (report ${latest.number})`} />
      </strong>
      <span>{others.length > 0 ? `Open 1 of ${others.length + 1}${data?.next ? '+' : ''}` : 'Open it'}</span>
    </a>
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
            rows={bySeverity(open)}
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

function AcknowledgedAlerts({ onReopen }: { readonly onReopen: () => void }): JSX.Element {
  const { after } = useLocation().query;
  const maySend = useMay('send');
  const page = useQuery('alerts/acknowledged', { after }, { every: 3000 });
  const pageAfter = (after?: number): string => linkTo('alerts', 'acknowledged', { after });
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
            {after && <LinkButton to={pageAfter()}>Latest</LinkButton>}
            {next !== null && <LinkButton to={pageAfter(next)}>Older</LinkButton>}
            {next === null && forgotten > 0 && (
              <span class="muted">The gateway no longer keeps {counted(forgotten, 'older alert')}.</span>
            )}
          </div>
        </>
      )}
    </Loaded>
  );
}

const ALERT_COLUMNS = {
  Alert: (alert: Alert) => <Summary alert={alert} />,
  Severity: ({ severity }: Alert) => <Badge tone={severity} />,
  From: ({ source }: Alert) => source,
  Device: ({ device }: Alert) => device !== GATEWAY && <a href={linkTo('devices', device)}>{device}</a>,
  Raised: ({ raisedAt }: Alert) => <Ago time={raisedAt} />,
};

function Summary({ alert: { text, reports, position } }: { readonly alert: Alert }): JSX.Element {
  return (
    <>
      <SafeText text={text} />
      {(position || reports.length > 0) && (
        <small class="links">
          {position && <span class="muted">{formatPosition(position)}</span>}
          {reports.length === 1 && <a href={linkTo('reports', reports[0])}>Report {reports[0]}</a>}
          {reports.length > 1 && (
            <a href={linkTo('reports', undefined, { numbers: reports.join() })} onClick={resumeFollowing}>
              Show its {reports.length} reports
            </a>
          )}
        </small>
      )}
    </>
  );
}
