import type { Mailer } from '../../link/mail/mailer.ts';
import type { Transport } from '../../link/transport.ts';
import type { MailSettings } from './mail/settings.ts';
import type { MqttRole } from './mqtt/transport.ts';

/** A link as the user gave it. */
export interface LinkAddress {
  readonly kind: 'serial' | 'mqtt';
  readonly address: string;
}

/** Each transport's library is loaded only if it is used, which keeps a device small. */
export async function openTransport({ kind, address }: LinkAddress, role: MqttRole): Promise<Transport> {
  if (kind === 'mqtt') return new (await import('./mqtt/transport.ts')).MqttTransport(address, role);
  return (await import('./serial/stream-transport.ts')).serialTransport(address, role.device ? 'device' : 'gateway');
}

export async function openMailer(settings: MailSettings, ownKey: Uint8Array): Promise<Mailer> {
  return new (await import('./mail/client.ts')).MailClient(settings, ownKey);
}
