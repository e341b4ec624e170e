import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { formatLabels } from '../../runtime/node/api/caller.ts';
import type { Alert } from '../features/alerts/alerts.ts';
import { AlertBanner, AlertsPage } from './alerts.tsx';
import { isReachable } from './data/api.ts';
import { useIdentity } from './data/identity.ts';
import { linkToList, type PageLocation, useLocation } from './data/navigation.ts';
import { signOut } from './data/sign-in.ts';
import { oldestShown, type Query, useQuery } from './data/use-query.ts';
import { AgentPage } from './fleet/agent.tsx';
import { AgentsPage } from './fleet/agents.tsx';
import { DeploymentPage, DeploymentsPage } from './fleet/deployments.tsx';
import { DevicePage } from './fleet/device.tsx';
import { DevicesPage } from './fleet/devices.tsx';
import { TelemetryPage } from './fleet/telemetry.tsx';
import { TracePage } from './fleet/trace.tsx';
import { Icon } from './parts/icon.tsx';
import { ErrorBoundary } from './parts/page.tsx';
import { formatMoment } from './parts/text.tsx';
import { Situation } from './situation/situation.tsx';

const SECTIONS = {
  reports: 'Map',
  alerts: 'Alerts',
  devices: 'Devices',
  agents: 'Agents',
  deployments: 'Deploys',
  telemetry: 'Charts',
  trace: 'Trace',
} as const;
type Section = keyof typeof SECTIONS;

export function Shell(): JSX.Element {
  const current = useLocation();
  const section = Object.hasOwn(SECTIONS, current.page) ? (current.page as Section) : 'reports';
  const alerts = useQuery('alerts', {}, { every: 1500 });
  const open = alerts.data?.length ?? 0;
  const isOffline = !isReachable.value;
  const { name, labels } = useIdentity();

  useEffect(() => {
    document.title = `${open > 0 ? `(${open}) ` : ''}${SECTIONS[section]} · Midge`;
  }, [section, open]);

  return (
    <div class={isOffline ? 'shell old' : 'shell'}>
      <nav aria-label="Sections">
        <img src="icon.svg" alt="Midge" width="34" height="34" />
        {(Object.keys(SECTIONS) as Section[]).map((page) => (
          <a key={page} href={linkToList(page)} aria-current={page === section ? 'page' : undefined}>
            <Icon name={page} />
            {SECTIONS[page]}
            {page === 'alerts' && open > 0 && <span class="tally">{open > 99 ? '99+' : open}</span>}
          </a>
        ))}
        <button type="button" onClick={signOut} title={`Signed in as ${name}`}>
          <Icon name="leave" />
          <span>Sign out</span>
        </button>
      </nav>
      <div class="banners">
        {isOffline && <OfflineBanner />}
        {formatLabels(labels) && (
          <p class="banner">
            The token "{name}" shows only devices labelled {formatLabels(labels)}.
          </p>
        )}
        <AlertBanner alerts={alerts} />
      </div>
      <ErrorBoundary key={section === 'reports' ? section : location.hash.split('?')[0]}>
        {pageAt(section, current, alerts)}
      </ErrorBoundary>
    </div>
  );
}

function OfflineBanner(): JSX.Element {
  const time = oldestShown.value;
  return (
    <p class="banner cut-off">
      <span role="alert">The gateway cannot be reached; trying again.</span>
      {time !== undefined && <span>What is shown is old, from {formatMoment(time)}.</span>}
    </p>
  );
}

function pageAt(section: Section, { item }: PageLocation, alerts: Query<readonly Alert[]>): JSX.Element {
  switch (section) {
    case 'reports':
      return <Situation />;
    case 'alerts':
      return <AlertsPage alerts={alerts} />;
    case 'devices':
      return item ? <DevicePage key={item} name={item} /> : <DevicesPage />;
    case 'agents':
      return item ? <AgentPage key={item} address={item} /> : <AgentsPage />;
    case 'deployments':
      return item ? <DeploymentPage key={item} id={item} /> : <DeploymentsPage />;
    case 'telemetry':
      return <TelemetryPage device={item} />;
    case 'trace':
      return <TracePage />;
  }
}
