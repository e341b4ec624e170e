import type { JSX } from 'preact';
import { NETWORK_ADVICE } from '../../../runtime/features/ui/network-advice.ts';
import type { PhoneView } from '../node/phone.ts';

/** Offline, and no gateway has said why. */
export const isOutOfReach = ({ isOnline, turnedAway, meetsAnotherGateway }: PhoneView): boolean =>
  !isOnline && !turnedAway && !meetsAnotherGateway;

export function NetworkHelp({
  title = 'Offline, though the gateway is near?',
}: {
  readonly title?: string;
}): JSX.Element {
  return (
    <section class="card">
      <strong>{title}</strong>
      <ol>
        {NETWORK_ADVICE.map((step) => (
          <li key={step}>{step}</li>
        ))}
      </ol>
    </section>
  );
}
