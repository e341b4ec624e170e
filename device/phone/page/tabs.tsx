import type { JSX } from 'preact';
import { isUnderWay, needsAttention } from '../../../runtime/features/ui/submissions.ts';
import type { PhoneView } from '../node/phone.ts';
import { About } from './about.tsx';
import { ui, useAnswer } from './connection.ts';
import { Frame } from './frame.tsx';
import { Inbox } from './inbox.tsx';
import { Membership } from './membership.tsx';
import { isOutOfReach, NetworkHelp } from './network-help.tsx';
import { Outbox } from './outbox.tsx';
import { showTab, type Tab } from './places.ts';
import { CarriedReports } from './report-files.tsx';
import { Reporting } from './reporting.tsx';

const TABS: Readonly<Record<Tab, { readonly label: string; readonly icon: string }>> = {
  report: { label: 'Report', icon: 'M4 4h16v16H4zM12 8v8M8 12h8' },
  outbox: { label: 'Outbox', icon: 'M4 14v6h16v-6M12 15V4M7 9l5-5 5 5' },
  inbox: { label: 'Inbox', icon: 'M4 5h16v11H10l-6 5z' },
  phone: { label: 'Phone', icon: 'M7 3h10v18H7zM11 17h2' },
};

/** The four first screens. */
export function Tabs({ tab, view }: { readonly tab: Tab; readonly view: PhoneView }): JSX.Element | null {
  const lists = useAnswer(() => Promise.all([ui.forms(), ui.drafts(), ui.outbox(), ui.inbox()]));
  if (!lists) return null;
  const [forms, drafts, outbox, inbox] = lists;
  const counts: Record<Tab, number> = {
    report: drafts.length,
    outbox: outbox.filter((sent) => isUnderWay(sent.status) || needsAttention(sent)).length,
    inbox: inbox.filter(({ isRead }) => !isRead).length,
    phone: 0,
  };
  const tabs = (Object.keys(TABS) as Tab[]).map((name) => (
    <button key={name} type="button" aria-current={name === tab && 'page'} onClick={() => showTab(name)}>
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <path d={TABS[name].icon} />
      </svg>
      {TABS[name].label}
      {counts[name] > 0 && <span class="count">{counts[name]}</span>}
    </button>
  ));
  return (
    <Frame key={tab} title={tab === 'report' ? view.name : TABS[tab].label} view={view} footer={<nav>{tabs}</nav>}>
      <Membership view={view} />
      <CarriedReports hasJoined />
      {tab === 'report' && <Reporting forms={forms} drafts={drafts} latest={outbox.slice(0, 1)} zone={view.zone} />}
      {tab === 'outbox' && <Outbox outbox={outbox} zone={view.zone} />}
      {tab === 'outbox' && isOutOfReach(view) && <NetworkHelp />}
      {tab === 'inbox' && <Inbox inbox={inbox} outbox={outbox} zone={view.zone} />}
      {tab === 'phone' && <About view={view} unsent={counts.report + counts.outbox} />}
    </Frame>
  );
}
