import type { JSX } from 'preact';
import { addressOf, nodeOf } from '../../../runtime/acl/address.ts';
import type { Unit } from '../../reports/units.ts';
import type { Listing } from '../../routes/devices.ts';
import { linkTo, usePlace } from '../data/place.ts';
import { type Query, useQuery } from '../data/use-query.ts';
import { Empty, Loaded } from '../parts/page.tsx';
import { Ago, Said } from '../parts/text.tsx';
import { isFollowed, nameOfUnit } from './subscribing.ts';
import { Subscription } from './unit.tsx';

interface Props {
  readonly units: Query<Unit[]>;
  readonly onOpen: (address: string) => void;
}

/** The units that the gateway knows, and the agents that could be one but have never been asked. */
export function UnitList({ units, onOpen }: Props): JSX.Element {
  const { query } = usePlace();
  const { data: listing } = useQuery<Listing>('devices', {}, { every: 5000 });
  const monitors = (listing?.devices ?? []).flatMap(({ name: device, agents }) =>
    agents.filter(({ app }) => app === 'status-monitor').map(({ name }) => addressOf(name, device)),
  );

  function entry(address: string, unit: Unit | undefined): JSX.Element {
    return (
      <li key={address}>
        <a href={linkTo('units', address, query)} onClick={() => onOpen(address)}>
          <span class={isFollowed(unit) ? 'diamond live' : 'diamond'} />
          <strong>
            <Said text={unit ? nameOfUnit(unit) : nodeOf(address)} />
          </strong>
          <span class="when">{unit?.heardAt && <Ago time={unit.heardAt} />}</span>
          <span class="marks">
            <Subscription unit={unit} />
            {address}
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
            <ul class="entries" aria-label="Units">
              {addresses.map((address) => entry(address, byAddress.get(address)))}
            </ul>
          ) : (
            <Empty title="No units yet" command="midge deploy firmware-bundles/status-monitor --to DEVICE">
              A unit is a person, a vehicle or an animal whose device says where it is. To add one:
            </Empty>
          );
        }}
      </Loaded>
    </div>
  );
}
