import type { InboxItem } from './inbox.ts';
import type { SubmissionStatus, SubmissionView } from './submissions.ts';
import type { DeviceView } from './ui.ts';

/** Each status as every screen words it: for a list, and in full. */
const STATUS_WORDS: Readonly<Record<SubmissionStatus, readonly [short: string, full: string]>> = {
  waiting: ['waiting', 'Waiting for its app on this device.'],
  taken: ['done', 'Taken by its app on this device.'],
  queued: ['queued', 'Not delivered yet. It goes by itself when there is a link.'],
  'at-gateway': ['relayed', 'At the gateway, and not yet with its receiver.'],
  delivered: ['delivered', 'Delivered.'],
  acknowledged: ['seen', 'Acknowledged by the coordinator.'],
  expired: ['EXPIRED', 'Not delivered in time.'],
  refused: ['REFUSED', 'Refused by its receiver.'],
  unknown: ['unknown', 'This device no longer follows it.'],
};

const HELD = 'Not delivered. The gateway turns this device away, so it stays here until that is put right.';

export const KIND_WORDS: Readonly<Record<InboxItem['kind'], string>> = {
  answer: 'Answer',
  acknowledgement: 'Acknowledged',
  notice: 'Notice to everyone',
  app: 'From an app',
};

export const EMPTY_INBOX = "Nothing yet. The coordinator's answers and notices come here.";

export const fullStatusOf = ({ status }: SubmissionView, { turnedAway }: DeviceView): string =>
  status === 'queued' && turnedAway ? HELD : STATUS_WORDS[status][1];

export const shortStatusOf = ({ status, replacedBy }: SubmissionView): string =>
  replacedBy === undefined ? STATUS_WORDS[status][0] : 'replaced';

export const captionOf = ({ title, summary }: Pick<SubmissionView, 'title' | 'summary'>): string =>
  summary ? `${summary} (${title})` : title;

export const textOf = ({ text }: InboxItem): string => text || 'The coordinator has seen your report.';
