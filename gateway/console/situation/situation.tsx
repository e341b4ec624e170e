import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Position } from '../../../runtime/features/reports/report.ts';
import { formatLabels } from '../../../runtime/node/api/caller.ts';
import { useIdentity, useMay } from '../data/identity.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import { useRevision } from '../data/report-filter.ts';
import { useOpenUnit } from '../data/units.ts';
import { useQuery } from '../data/use-query.ts';
import { MapView } from '../map/map-view.tsx';
import { LinkButton } from '../parts/controls.tsx';
import { Back, Heading } from '../parts/page.tsx';
import { counted } from '../parts/text.tsx';
import { TextForm } from '../parts/text-form.tsx';
import { ReportPanel } from './report.tsx';
import { ReportList, useListing } from './report-list.tsx';
import { UnitPanel } from './unit.tsx';
import { UnitList } from './unit-list.tsx';
import { VoicePanel } from './voice.tsx';

/** Takes the next click on the map. */
export interface Picker {
  readonly field: string;
  take(position: Position): void;
}

/** The map, and beside it the reports or the units. */
export function Situation(): JSX.Element {
  const { page, item } = useLocation();
  const revision = useRevision();
  const units = useQuery('units', {}, { every: 1000 });
  const number = page === 'reports' ? item : undefined;
  // Polled too, since the delivery of an answer does not change the revision.
  const report = useQuery(number ? 'reports/:number' : undefined, { number: number ?? 0 }, { revision, every: 2000 });
  const unit = page === 'units' ? units.data?.find(({ address }) => address === item) : undefined;
  const listing = useListing(revision);
  const listed = listing.page.data?.reports.find((each) => String(each.number) === number);
  const [maySend, mayFile] = [useMay('send'), useMay('send', 'fleet')];
  // Read in advance, so that a voice report can be filled in during an outage.
  const apps = useQuery(mayFile ? 'forms' : undefined, {}, { revision: page === 'voice' });
  const [picker, setPicker] = useState<Picker>();
  const openUnit = useOpenUnit(units);

  function panel(): JSX.Element {
    if (page === 'voice' && mayFile) return <VoicePanel apps={apps} picker={picker} setPicker={setPicker} />;
    if (page === 'notice' && maySend) return <NoticePanel />;
    if (number) return <ReportPanel key={number} report={report} listed={listed} />;
    if (page === 'units' && item) return <UnitPanel key={item} address={item} units={units} />;
    return (
      <>
        <Tabs maySend={maySend} mayFile={mayFile} />
        {page === 'units' ? <UnitList units={units} onOpen={openUnit} /> : <ReportList {...listing} />}
      </>
    );
  }

  return (
    <main class="situation">
      <div class="panel">{panel()}</div>
      <MapView
        revision={revision}
        units={units.data}
        selected={report.data ?? unit}
        onOpenUnit={openUnit}
        onPick={page === 'voice' ? picker?.take : undefined}
      />
    </main>
  );
}

function Tabs({ maySend, mayFile }: { readonly maySend: boolean; readonly mayFile: boolean }): JSX.Element {
  const { page, query } = useLocation();
  const isUnits = page === 'units';
  return (
    <header class="tabs">
      <div class="unseen">
        <Heading>{isUnits ? 'Units' : 'Reports'}</Heading>
      </div>
      <a href={linkTo('reports', undefined, query)} aria-current={!isUnits}>
        Reports
      </a>
      <a href={linkTo('units', undefined, query)} aria-current={isUnits}>
        Units
      </a>
      {maySend && <LinkButton to={linkTo('notice', undefined, query)}>Notice</LinkButton>}
      {mayFile && (
        <a class="button primary" href={linkTo('voice', undefined, query)}>
          New report
        </a>
      )}
    </header>
  );
}

function NoticePanel(): JSX.Element {
  const [reached, setReached] = useState<number>();
  const audience = formatLabels(useIdentity().labels) || 'everyone';
  return (
    <article class="scroll sheet" onInput={() => setReached(undefined)}>
      <Back to={linkTo('reports', undefined, useLocation().query)}>Reports</Back>
      <Heading>Notice to {audience}</Heading>
      <p class="muted">It goes to the inbox of each device, and waits for those that are offline.</p>
      <TextForm
        label="Notice"
        action={`Send to ${audience}`}
        id="notices"
        post={(send, text) => send('POST', 'notices', { text })}
        onSent={({ devices }) => setReached(devices.length)}
      />
      <p role="status">{reached !== undefined && `Queued for ${counted(reached, 'device')}.`}</p>
    </article>
  );
}
