import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { alertsFeature } from '../../../gateway/features/alerts/feature.ts';
import { deployFeature } from '../../../gateway/features/deploy/feature.ts';
import { rolloutRoutes } from '../../../gateway/features/deploy/routes.ts';
import { tagOf } from '../../../gateway/features/deploy/tags.ts';
import { telemetryFeature } from '../../../gateway/features/telemetry/feature.ts';
import { unitsFeature } from '../../../gateway/features/units/feature.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { writeReportFile } from '../../../runtime/features/reports/report-file.ts';
import { OWNER } from '../../../runtime/node/api/caller.ts';
import { filledVectorTile, pmtilesOf } from '../../../test/support/map-files.ts';
import { midge } from '../deploy/project.js';
import { Fleet } from '../fleet.js';
import { scratchFolder } from '../measuring.js';
import { startProgram } from '../processes.js';
import { inBatches, stockedBy, storeReports } from '../stocking.js';

/** `several` is how many there are of alerts, of units, of messages in the inbox, and of rollouts to one device. */
export const SIZES = {
  small: { devices: 10, several: 10, reports: 100, samples: 100 },
  large: { devices: 10_000, several: 2000, reports: 100_000, samples: 100_000 },
};
const FLEET_WIDE_ROLLOUTS = 20;

/** A gateway with a past, whose devices are all offline but for two real ones: `pi-1` and `pi-2`. */
export async function startFleet(size) {
  const [map, overlay] = ['map.pmtiles', 'overlay.geojson'].map((name) => join(scratchFolder(), name));
  writeFileSync(map, pmtilesOf(filledVectorTile('earth'), { type: 'mvt' }));
  writeFileSync(overlay, '{ "type": "Point", "coordinates": [-87.2, 13.3] }');
  const fleet = await Fleet.start(
    stockedBy((gateway, bundleFile) => stock(gateway, readFileSync(bundleFile, 'base64'), size)),
    { agent: 'scripts/bench/rover', flags: ['--map', map, '--overlay', overlay] },
  );
  const io = join(fleet.folder, 'io.json');
  writeFileSync(io, JSON.stringify({ inputs: { level: { driver: 'gpio', line: 4, simulate: true } } }));
  fleet.devices = [];
  for (const name of ['pi-1', 'pi-2']) {
    const { token, mqtt } = await fleet.post('devices', { name, labels: ['kind=real', 'visitors=all'] });
    const flags = ['--join', token, '--mqtt', mqtt, '--config', io, '--data', join(fleet.folder, name)];
    const device = startProgram(['dist/midge.js', 'device', ...flags]);
    await device.printed(/is connected/);
    fleet.devices.push(device);
  }
  await midge('deploy', join(fleet.folder, 'counter.midge'), '--to', 'pi-1', '--probation', '0s', '--data', fleet.data);
  const other = join(fleet.folder, 'other.midge');
  await midge('build', 'scripts/bench/counter', '--key', join(fleet.folder, 'fleet.key'), '--out', other);
  fleet.otherBundle = readFileSync(other, 'base64');
  return fleet;
}

/** @returns the id of a rollout that has failed on one device, which runs another app under that name */
export async function haltedRollout(fleet) {
  let rollout = await fleet.post('rollouts', {
    bundle: fleet.otherBundle,
    name: 'rover',
    to: 'pi-1',
    maxFailures: '0',
  });
  while (rollout.state === 'running')
    rollout = await (await fleet.get(`rollouts/${rollout.id}?revision=${rollout.revision}&wait=30000`)).json();
  return rollout.id;
}

/** @returns the number of a message that waits for `unit-0` */
export async function queuedMessage(fleet) {
  await fleet.post('messages', {
    message: { performative: 'inform', receivers: ['sitrep@unit-0'], priority: 'urgent' },
  });
  const { messages } = await (await fleet.get('devices/unit-0/queue')).json();
  return messages.findLast(({ priority }) => priority === 'urgent').number;
}

/** A file as a phone saves one, with a report that is new for each `number`. */
export const reportFile = (number) =>
  writeReportFile([
    {
      id: `${number}`.padStart(11, '0'),
      author: 'sitrep@unit-0',
      kind: 'flood',
      severity: 'high',
      observedAt: Date.now(),
      isTimeGuessed: false,
    },
  ]);

const batchOf = (name, samples) => ({ series: new Map([[name, samples]]), about: new Map(), isTimeUnsure: false });

async function stock(gateway, bundle, { devices, several, reports, samples }) {
  const { fleet, node } = gateway;
  const { deployer } = gateway.use(deployFeature);
  const { archive } = gateway.use(telemetryFeature);
  const { alerts } = gateway.use(alertsFeature);
  const { units } = gateway.use(unitsFeature);
  const nameOf = (index) => `unit-${index}`;
  await inBatches(gateway, devices, (index) => {
    fleet.invite(nameOf(index), 1000, { labels: { kind: 'unit', site: `site-${index % 100}` } });
    const contact = { key: toHex(node.services.randomBytes(32)), lastContact: Date.now() };
    fleet.find(nameOf(index)).update({ ...contact, profile: 'palm', release: '0.1.0' });
    archive.add(nameOf(index), batchOf('battery', [[Date.now(), 90]]));
  });

  const install = rolloutRoutes(deployer).find(({ method, path }) => method === 'POST' && path === '/v1/rollouts');
  const deploy = async (fields, count, first = 0) => {
    const { id } = await install.handle({ bundle, name: 'sitrep', ...fields }, { caller: OWNER, record: () => 0 });
    const { record, configMark } = deployer.rollouts.get(id);
    const row = [record.install.app, record.install.version, Buffer.from(record.install.bundle, 'hex')];
    const agents = { sitrep: [...row, tagOf(id, false, configMark), 0] };
    for (let index = first; index < first + count; index++) fleet.find(nameOf(index)).readReport({ agents });
  };
  for (let count = 0; count < FLEET_WIDE_ROLLOUTS; count++) await deploy({ to: 'kind=unit' }, 0.9 * devices);
  for (let index = 0; index < several; index++)
    await deploy({ to: nameOf(index), config: { index } }, index % 2, index);

  await inBatches(gateway, several, (index) => {
    const sender = `sitrep@${nameOf(index)}`;
    const message = {
      performative: 'inform',
      sender,
      receivers: ['ops@gateway'],
      content: { position: { lat: 1, lon: 1 } },
    };
    alerts.raise({ text: 'The water is rising' }, sender);
    units.subscribe(sender, {});
    node.router.deliver(pack({ ...message, protocol: 'fipa-subscribe', conversationId: 'map' }));
    node.router.deliver(pack(message));
  });
  const levels = Array.from({ length: samples }, (_, index) => [Date.now() - (samples - index) * 500, index % 50]);
  archive.add('unit-0', batchOf('level', levels));
  await storeReports(gateway, reports, devices);
}
