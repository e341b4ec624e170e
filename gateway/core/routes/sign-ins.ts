import * as v from 'valibot';
import { DAY } from '../../../runtime/base/units.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import { count, route } from '../../../runtime/node/api/route.ts';
import type { SignIns } from '../access/sign-ins.ts';

/** What a token allows, and for which devices. */
export type Holder = Pick<Caller, 'name' | 'actions' | 'labels'>;

const ANY_HOLDER = [] as const;

export function signInRoutes(signIns: SignIns) {
  return [
    /** Makes a code that signs a browser in, at `/#code=CODE`. */
    route(
      'POST',
      '/v1/console/links',
      'read',
      { expires: v.optional(count(DAY)), uses: v.optional(v.pipe(count(1000), v.minValue(1))) },
      ({ expires, uses }, { caller, record }) => {
        record('make link', 'to the console');
        return { code: signIns.makeLink(signIns.proofOf(caller).token, expires, uses) };
      },
    ),

    /** Trades a code or a token for a session, whose secret works as a token. */
    route('POST', '/v1/console/session', ANY_HOLDER, {}, (_, { caller, record }) => {
      record('sign in', 'to the console');
      return { secret: signIns.open(caller) };
    }),

    /** Says what the caller's token allows. */
    route('GET', '/v1/console/session', 'read', {}, (_, { caller: { name, actions, labels } }): Holder => {
      return { name, actions, labels };
    }),

    /** Ends the caller's session. */
    route('DELETE', '/v1/console/session', 'read', {}, (_, { caller, record }) => {
      record('sign out', 'of the console');
      signIns.close(caller);
      return {};
    }),
  ];
}
