import type { JSX } from 'preact';
import { addressOf, nodeOf } from '../../../runtime/acl/address.ts';
import type { Unit } from '../../features/units/units.ts';
import { useMay } from '../data/identity.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import { doubtAbout, nameOfUnit } from '../data/units.ts';
import { type Query, useQuery } from '../data/use-query.ts';
import { deployCommand } from '../parts/commands.ts';
import { Empty, Loaded } from '../parts/page.tsx';
import { StableRows } from '../parts/stable-rows.tsx';
import { Ago, SafeText } from '../parts/text.tsx';
import { Subscription } from './unit.tsx';

interface Props {
  readonly units: Query<readonly Unit[]>;
  readonly onOpen: (address: string) => void;
}

/** The units that the gateway knows, and the agents that could be one but have never been asked. */
export function UnitList({ units, onOpen }: Props): JSX.Element {
  const { query } = useLocation();
  const { data: listing } = useQuery('devices', {}, { every: 5000 });
  const monitors = (listing?.devices ?? []).flatMap(({ name: device, agents }) =>
    agents.filter(({ app }) => app === 'status-monitor').map(({ name }) => addressOf(name, device)),
  );
  const command = useMay('deploy') ? deployCommand('status-monitor', listing?.devices[0]?.name ?? 'all') : undefined;

  function entry(address: string, unit: Unit | undefined, isGone: boolean): JSX.Element {
    return (
      <li key={address} class={isGone ? 'gone' : undefined} inert={isGone}>
        <a href={linkTo('units', address, query)} onClick={() => onOpen(address)}>
          <span class={unit && !doubtAbout(unit) ? 'diamond live' : 'diamond'} />
          <strong>
            <SafeText text={unit ? nameOfUnit(unit) : nodeOf(address)} />
          </strong>
          <span class="when">{unit?.heardAt && <Ago time={unit.heardAt} />}</span>
          <span class="marks">
            <Subscription unit={unit} />
            <span class="origin">{address}</span>
          </span>
        </a>
      </li>
    );
  }

  return (
    <div class="scroll">
      <Loaded query={units}>
        {(known) => {
          const byAddress = new Map(known.map((unit) => [unit.address, unit]));
          const addresses = [...new Set([...byAddress.keys(), ...monitors])].sort();
          return addresses.length > 0 ? (
            <StableRows rows={addresses} keyOf={(address) => address}>
              {(rows) => (
                <ul class="entries" aria-label="Units">
                  {rows.map(({ row, isGone }) => entry(row, byAddress.get(row), isGone))}
                </ul>
              )}
            </StableRows>
          ) : (
            <Empty title="No units yet" command={command}>
              A unit is a person, a vehicle or an animal whose device says where it is.{command && ' To add one:'}
            </Empty>
          );
        }}
      </Loaded>
    </div>
  );
}
