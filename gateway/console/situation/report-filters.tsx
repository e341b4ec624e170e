import type { JSX } from 'preact';
import { SEVERITIES } from '../../../runtime/features/reports/report.ts';
import { Chooser, Search } from '../parts/controls.tsx';
import { capitalised } from '../parts/text.tsx';

export function Filters({ kinds }: { readonly kinds: readonly string[] }): JSX.Element {
  const andAbove = SEVERITIES.slice(1).map((severity, index) => {
    const graver = SEVERITIES.slice(index + 1);
    return [graver.join(), `${capitalised(severity)}${graver.length > 1 ? ' and up' : ''}`] as const;
  });
  return (
    <div class="filters">
      <Search label="Search reports" />
      <Chooser name="severity" label="Severity" options={[['', 'Any severity'], ...andAbove.toReversed()]} />
      <Chooser
        name="kind"
        label="Kind"
        options={[['', 'Any kind'], ...kinds.map((kind) => [kind, capitalised(kind)] as const)]}
      />
      <Chooser
        name="acknowledged"
        label="Status"
        options={[
          ['', 'Any status'],
          ['false', 'To acknowledge'],
          ['true', 'Acknowledged'],
        ]}
      />
      <Chooser
        name="hours"
        label="Time seen"
        options={[
          ['', 'Any time'],
          ['1', 'Last hour'],
          ['6', 'Last 6 hours'],
          ['24', 'Last day'],
          ['168', 'Last week'],
        ]}
      />
    </div>
  );
}
