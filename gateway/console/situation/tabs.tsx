import type { JSX } from 'preact';
import { useMay } from '../data/identity.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import { Heading } from '../parts/page.tsx';

export function Tabs(): JSX.Element {
  const { page, query } = useLocation();
  const maySend = useMay('send');
  const mayFile = useMay('send', 'fleet');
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
      {maySend && (
        <a class="button" href={linkTo('notice', undefined, query)}>
          Notice
        </a>
      )}
      {mayFile && (
        <a class="button primary" href={linkTo('voice', undefined, query)}>
          New report
        </a>
      )}
    </header>
  );
}
