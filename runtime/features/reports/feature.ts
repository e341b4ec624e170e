import { MidgeError } from '../../base/errors.ts';
import type { CallHandler } from '../../host/extension.ts';
import { checkGranted } from '../../host/grants.ts';
import type { Host } from '../../host/host.ts';
import type { Feature } from '../../node/feature.ts';
import { checkReport, newReportId } from './checks.ts';
import { reportsGuest } from './guest.ts';
import { isReport, messageOfFiling } from './wire-form.ts';

/** `ctx.report`: sends a report to the gateway as a message, and returns its id. */
const report: CallHandler = ({ context, effects }, args) => {
  const { time, profile, randomBytes } = context.services;
  checkGranted(context, 'file reports', 'report');
  const fields = checkReport(args.read(0, 'report', profile.message));
  const now = time.now();
  const { observedAt = now } = fields;
  // A time later than the node's clock was typed in, so it does not share that clock's error.
  const isTimeGuessed = !time.isKnown && observedAt <= now;
  const id = newReportId(randomBytes);
  effects.send(messageOfFiling({ ...fields, id, observedAt, isTimeGuessed }, context.agent.address));
  return id;
};

export const reports: Feature<{ readonly host: Host }> = {
  name: 'reports',
  guest: reportsGuest,
  open({ host }) {
    host.extend({ calls: { report } });
    host.events.sending.on((message) => {
      if (isReport(message)) throw new MidgeError('denied', 'only ctx.report can file a report.');
    });
    return {};
  },
};
