import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Position } from '../../../runtime/features/reports/report.ts';
import { useMay } from '../data/identity.ts';
import { useLocation } from '../data/navigation.ts';
import { useOpenUnit } from '../data/units.ts';
import { useQuery } from '../data/use-query.ts';
import { MapView } from '../map/map-view.tsx';
import { NoticePanel } from './notice.tsx';
import { ReportPanel } from './report.tsx';
import { ReportList, useListing } from './report-list.tsx';
import { Tabs } from './tabs.tsx';
import { UnitPanel } from './unit.tsx';
import { UnitList } from './unit-list.tsx';
import { useRevision } from './use-revision.ts';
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
        <Tabs />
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
