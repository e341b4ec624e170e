// Fills a gateway's store before the real process starts on it, with the gateway's own code.

import { Gateway } from '../../gateway/core/gateway.ts';
import { FEATURES } from '../../gateway/features/index.ts';
import { reportsFeature } from '../../gateway/features/reports/feature.ts';
import { newReportId } from '../../runtime/features/reports/checks.ts';
import { openMachine } from '../../runtime/platform/node/machine.ts';
import { readPublicKey } from '../../runtime/platform/node/public-key.ts';
import { keyPairFrom } from '../../runtime/platform/node/x25519.ts';
import { sampleReport } from './report-figures.js';

/** @returns a `prepare` for `Fleet.start` */
export const stockedBy = (fill, store) => async (data, keyFile, bundleFile) => {
  const machine = { ...(await openMachine(data, undefined, store)), keyPairFrom };
  const gateway = await Gateway.open(machine, { rootKey: readPublicKey(keyFile), onLog: console.error }, FEATURES);
  await fill(gateway, bundleFile);
  await gateway.close();
  await machine.store.close();
};

/** Calls `make` with each index, and lets the store keep up. */
export async function inBatches(gateway, count, make) {
  for (let index = 0; index < count; index++) {
    make(index);
    if (index % 1000 < 999 && index < count - 1) continue;
    await gateway.use(reportsFeature).store.caughtUp();
    await gateway.node.services.journal.committed();
  }
}

export function storeReports(gateway, count, devices = 200) {
  const { randomBytes } = gateway.node.services;
  const { store } = gateway.use(reportsFeature);
  return inBatches(gateway, count, (index) => {
    const filing = { ...sampleReport(index), id: newReportId(randomBytes), observedAt: Date.now() };
    store.file({ ...filing, isTimeGuessed: false }, `sitrep@unit-${index % devices}`);
  });
}
