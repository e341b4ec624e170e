import { MidgeError } from '../../../runtime/base/errors.ts';
import { type Route, route } from '../../../runtime/node/api.ts';
import { isLimited } from '../../../runtime/node/caller.ts';
import type { CopyableStore } from '../../../runtime/store/store.ts';
import { Download } from '../api/download.ts';
import type { Gateway } from '../gateway.ts';

/** The calls about the gateway itself. Each loads its code when it is first made. */
export function upkeepRoutes(all: () => readonly Route[], gateway: Gateway, store: CopyableStore, folder: string) {
  return [
    /** Gives metrics, in the text format of Prometheus. */
    route('GET', '/v1/metrics', 'read', {}, async (_, { caller }) => {
      if (isLimited(caller))
        throw new MidgeError('denied', 'metrics are about the whole fleet, and this token is for part of it.');
      const { metricsOf } = await import('./metrics.ts');
      return new Download('metrics.txt', 'text/plain; version=0.0.4', [await metricsOf(gateway)]);
    }),

    /** Gives a backup, which holds the gateway's keys. */
    route('GET', '/v1/backup', 'admin', {}, async (_, { caller, record }) => {
      record('back up', 'the gateway');
      // On a full disk, this may be the only trace that lasts.
      gateway.node.notice(`the token "${caller.name}" is taking a backup.`, 'info');
      const { backupOf } = await import('../../features/backup/backup.ts');
      return new Download('midge.backup', 'application/gzip', backupOf(store, folder));
    }),

    /** Gives this description. */
    route('GET', '/v1/openapi.json', 'read', {}, async () => (await import('../api/openapi.ts')).describeApi(all())),
  ];
}
