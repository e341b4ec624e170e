import type { JSX } from 'preact';
import { GATEWAY } from '../../runtime/acl/address.ts';
import { SEVERITIES } from '../../runtime/reports/report.ts';
import type { Alert } from '../reports/alerts.ts';
import { call } from './data/api.ts';
import { useMay } from './data/holder.ts';
import { linkTo } from './data/place.ts';
import type { Query } from './data/use-query.ts';
import { CommandButton } from './parts/controls.tsx';
import { Icon } from './parts/icon.tsx';
import { Empty, Loaded, Page } from './parts/page.tsx';
import { Table } from './parts/table.tsx';
import { Ago, Badge, formatPosition, Said } from './parts/text.tsx';

interface Props {
  readonly alerts: Query<Alert[]>;
}

const gravestFirst = (alerts: readonly Alert[]): Alert[] =>
  alerts.toSorted((a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) || b.number - a.number);

/** Stays over every page for as long as an alert is open. It acknowledges none: the one shown can change under a click. */
export function AlertBanner({ alerts: { data = [] } }: Props): JSX.Element {
  const [gravest] = gravestFirst(data);
  return (
    <div role="alert">
      {gravest && (
        <a class={`banner alert ${gravest.severity}`} href={linkTo('alerts')}>
          <Icon name="alerts" />
          <strong>
            <Said text={gravest.text} />
          </strong>
          <span>{data.length === 1 ? 'Open the alert' : `Open ${data.length} alerts`}</span>
        </a>
      )}
    </div>
  );
}

export function AlertsPage({ alerts }: Props): JSX.Element {
  const maySend = useMay('send');
  const acknowledge = ({ number }: Alert): Promise<void> =>
    call('POST', `alerts/${number}/acknowledge`).then(alerts.refresh);
  return (
    <Page title="Alerts" lead="Each stays here until somebody acknowledges it.">
      <Loaded query={alerts}>
        {(open) => (
          <Table
            rows={gravestFirst(open)}
            keyOf={({ number }) => number}
            empty={
              <Empty title="No open alerts" command="midge deploy firmware-bundles/watch --to gateway">
                Agents raise them. For one when several floods are reported close together:
              </Empty>
            }
            columns={{
              Alert: (alert) => <Summary alert={alert} />,
              Severity: ({ severity }) => <Badge tone={severity} />,
              From: ({ source }) => source,
              Device: ({ device }) => device !== GATEWAY && <a href={linkTo('devices', device)}>{device}</a>,
              Raised: ({ raisedAt }) => <Ago time={raisedAt} />,
              '': (alert) => maySend && <CommandButton work={() => acknowledge(alert)}>Acknowledge</CommandButton>,
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}

function Summary({ alert: { text, reports, position } }: { readonly alert: Alert }): JSX.Element {
  return (
    <>
      <Said text={text} />
      {(position || reports.length > 0) && (
        <small class="links">
          {position && <span class="muted">{formatPosition(position)}</span>}
          {reports.map((number) => (
            <a key={number} href={linkTo('reports', number)}>
              Report {number}
            </a>
          ))}
        </small>
      )}
    </>
  );
}
