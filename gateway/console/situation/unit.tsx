import type { JSX } from 'preact';
import { nodeOf } from '../../../runtime/acl/address.ts';
import { isObject, type Value } from '../../../runtime/encoding/value.ts';
import { TRACK_LENGTH } from '../../features/units/track.ts';
import type { Unit } from '../../features/units/units.ts';
import { useMay } from '../data/identity.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import { doubtAbout, isFollowed, nameOfUnit, subscribe, subscriptionCommand } from '../data/units.ts';
import type { Work } from '../data/use-command.ts';
import type { Query } from '../data/use-query.ts';
import { CommandButton, CommandProblem, Problem } from '../parts/controls.tsx';
import { Back, Heading, Loaded } from '../parts/page.tsx';
import {
  Ago,
  Badge,
  Facts,
  factsIn,
  formatCount,
  formatMoment,
  formatPosition,
  Json,
  SafeText,
  type Tone,
} from '../parts/text.tsx';

const SUBSCRIPTIONS: Record<Unit['subscription'], readonly [Tone, string]> = {
  pending: ['busy', 'waiting for it'],
  active: ['good', 'subscribed'],
  ended: ['quiet', 'not subscribed'],
  refused: ['bad', 'refused'],
};

export function Subscription({ unit }: { readonly unit: Unit | undefined }): JSX.Element {
  const [tone, text] = SUBSCRIPTIONS[unit?.subscription ?? 'ended'];
  return (
    <>
      <Badge tone={unit && tone === 'good' && doubtAbout(unit) ? 'quiet' : tone}>{text}</Badge>
      {unit?.fixLostAt && <Badge tone="bad">no fix</Badge>}
      {unit?.isReachable === false && <Badge tone="bad">offline</Badge>}
    </>
  );
}

interface Props {
  readonly address: string;
  readonly units: Query<readonly Unit[]>;
}

export function UnitPanel({ address, units }: Props): JSX.Element {
  return (
    <article class="scroll sheet">
      <Back to={linkTo('units', undefined, useLocation().query)}>Units</Back>
      <Loaded query={units}>{() => <UnitDetails address={address} units={units} />}</Loaded>
    </article>
  );
}

function UnitDetails({ address, units }: Props): JSX.Element {
  const unit = units.data?.find((known) => known.address === address);
  const command = subscriptionCommand(address);
  const toggle: Work = (send) =>
    (isFollowed(unit) ? send('DELETE', 'units/:address/subscription', { address }) : subscribe(send, address)).then(
      units.refresh,
    );
  return (
    <>
      <div>
        <Heading>
          <SafeText text={unit ? nameOfUnit(unit) : nodeOf(address)} />
        </Heading>
        <p class="marks">
          <Subscription unit={unit} />
          <a href={linkTo('agents', address)}>{address}</a>
        </p>
      </div>
      <Problem text={unit?.problem} />
      {unit && <Status status={unit.status} />}
      {unit && (
        <Facts
          facts={[
            ['Last heard', unit.heardAt ? <Ago time={unit.heardAt} /> : 'never'],
            ['Last position', unit.position && formatPosition(unit.position)],
            [doubtAbout(unit) ? 'Got there' : 'There since', unit.position && formatMoment(unit.position.at)],
            ['No fix since', unit.fixLostAt && formatMoment(unit.fixLostAt)],
            [
              'Track',
              unit.points > TRACK_LENGTH &&
                `its last ${formatCount(TRACK_LENGTH)} of ${formatCount(unit.points)} positions`,
            ],
            ['Updates end', isFollowed(unit) && (unit.until ? formatMoment(unit.until) : 'when it is unsubscribed')],
          ]}
        />
      )}
      {useMay('send') && (
        <CommandButton command={command} work={toggle}>
          {isFollowed(unit) ? 'Unsubscribe' : 'Subscribe for an hour'}
        </CommandButton>
      )}
      <CommandProblem command={command} />
    </>
  );
}

/** `status-monitor` has vital signs. Any other agent may send anything. */
function Status({ status }: { readonly status: Value }): JSX.Element | null {
  if (status === null) return null;
  if (!isObject(status) || !isObject(status.vitals)) return <Json value={status} />;
  return (
    <dl class="readings">
      {factsIn(status.vitals).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
