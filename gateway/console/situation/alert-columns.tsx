import type { JSX } from 'preact';
import { GATEWAY } from '../../../runtime/acl/address.ts';
import type { Alert } from '../../features/alerts/alerts.ts';
import { linkTo } from '../data/navigation.ts';
import { resumeFollowing } from '../map/camera.ts';
import { Ago, Badge, formatPosition, SafeText } from '../parts/text.tsx';

export const ALERT_COLUMNS = {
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
