import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { haltedRollout, queuedMessage, reportFile } from './fleets.js';

export const UNTIMED_ROUTES = {
  'GET /v1/io': 'Only a device answers it. `midge io list` times the same list.',
  'GET /v1/restore': 'Only a restored gateway answers it. `midge restore` times it.',
  'POST /v1/restore/confirm': 'The same.',
};

export async function allRoutes(fleet) {
  const { paths } = await (await fleet.get('openapi.json')).json();
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, ':$1')}`),
  );
}

const agent = new Agent({ keepAlive: true });

/** From the request until the last byte of a good answer, or the first of a stream that has no end. */
function callerOf(fleet, stopwatch) {
  return async (name, given = {}, { variant, token = fleet.token, isEndless } = {}) => {
    const [method, pattern] = name.split(' ');
    const fields = { ...given };
    const path = `/v1/${pattern}`.replace(/:(\w+)/g, (_, key) => delete fields[key] && given[key]);
    const body = method === 'POST' ? JSON.stringify(fields) : undefined;
    const url = `${fleet.url}${path}${body ? '' : `?${new URLSearchParams(fields)}`}`;
    const headers = { authorization: `Bearer ${token}`, ...(body && { 'content-type': 'application/json' }) };
    const [response, bytes] = await stopwatch.time(`${method} /v1/${pattern}`, variant, async () => {
      const [response] = await once(request(url, { method, headers, agent }).end(body), 'response');
      return [response, isEndless ? (await once(response, 'data'))[0] : await buffer(response)];
    });
    if (isEndless) response.destroy();
    if (response.statusCode >= 400) throw new Error(`${name}: ${bytes}`);
    return response.headers['content-type'].startsWith('application/json') ? JSON.parse(bytes) : undefined;
  };
}

/** Calls every route, and leaves the fleet ready for another round. */
export async function tourRoutes(fleet, stopwatch, round) {
  const call = callerOf(fleet, stopwatch);
  for (const tour of [devices, access, rollouts, agents, travellers, reports, readings]) await tour(call, fleet, round);
  if (round === 0) await call('GET backup');
}

async function devices(call, fleet, round) {
  const name = `new-${round}`;
  await call('GET devices');
  await call('GET devices', { to: 'site=site-1' }, { variant: 'one site' });
  await call('POST devices', { name });
  await call('DELETE invites/:name', { name });
  await call('DELETE devices/:name', { name });
  const number = await queuedMessage(fleet);
  await call('GET devices/:name/queue', { name: 'unit-0' });
  await call('DELETE devices/:name/queue/:priority/:number', { name: 'unit-0', priority: 'urgent', number });
  await call('POST labels', { to: 'kind=unit', set: [`round=${round}`] }, { variant: 'every device' });
  for (const path of ['addresses', 'metrics', 'openapi.json', 'forms', 'map', 'trace', 'outbox', 'inbox'])
    await call(`GET ${path}`);
  await call('GET inbox/stream', {}, { isEndless: true });
  await call('GET map/overlays/:index', { index: 0 });
  await call('GET map/tiles/:z/:x/:y', { z: 0, x: 0, y: 0 });
}

async function access(call) {
  const { token } = await call('POST tokens', { name: 'site', actions: ['read'], labels: ['site=site-1'] });
  for (const path of ['devices', 'rollouts', 'reports', 'reports/counts', 'telemetry'])
    await call(`GET ${path}`, {}, { token, variant: 'token for one site' });
  await call('GET tokens');
  await call('DELETE tokens/:name', { name: 'site' });
  await call('GET audit');
  await call('POST trust', { lists: (await call('GET trust')).lists });
  const { code } = await call('POST console/links');
  const { secret } = await call('POST console/session', {}, { token: code });
  await call('GET console/session', {}, { token: secret });
  await call('DELETE console/session', {}, { token: secret });
}

async function rollouts(call, fleet, round) {
  const { bundle } = fleet;
  const everywhere = { name: `app-${round}`, to: 'kind=unit' };
  await call('POST rollouts', { bundle, name: 'sitrep', to: 'unit-1' }, { variant: 'one device' });
  await call('POST rollouts', { bundle, name: 'sitrep', to: 'kind=unit', dryRun: true }, { variant: 'dry run' });
  const { id } = await call('POST rollouts', { bundle, ...everywhere }, { variant: 'every device' });
  await call('GET rollouts/:id', { id });
  for (const action of ['pause', 'resume', 'abort']) await call(`POST rollouts/:id/${action}`, { id });
  const staged = await fleet.post('rollouts', { bundle, ...everywhere, canary: '1' });
  await call('POST rollouts/:id/skip', { id: staged.id, wave: 1 });
  await call('POST rollouts/:id/accept', { id: await haltedRollout(fleet), failures: 1 });
  await call('POST removals', everywhere, { variant: 'every device' });
  await call('GET rollouts');
}

async function agents(call) {
  const [node, name, address] = ['pi-1', 'rover', 'rover@pi-1'];
  const message = { performative: 'request', content: { action: 'add' } };
  await call('POST messages', { message: { ...message, receivers: [address] }, wait: 30_000 });
  await call('POST broadcasts', { message, agent: 'sitrep', to: 'kind=unit' }, { variant: 'every device' });
  for (const action of ['stop', 'start']) await call(`POST nodes/:node/agents/:name/${action}`, { node, name });
  for (const part of ['', '/state']) await call(`GET nodes/:node/agents/:name${part}`, { node, name });
  await call('POST nodes/:node/space/item', { node, key: 'road', value: 'closed' });
  for (const part of ['io', 'logs', 'space']) await call(`GET nodes/:node/${part}`, { node });
  for (const method of ['GET', 'DELETE']) await call(`${method} nodes/:node/space/item`, { node, key: 'road' });
  await call('POST units/:address/subscription', { address, wait: 30_000 });
  await call('GET units');
  await call('GET units/:address', { address });
  for (const part of ['/subscription', '']) await call(`DELETE units/:address${part}`, { address });
}

async function travellers(call, { bundle }) {
  const address = 'rover@pi-1';
  await call('POST agents/:address/move', { address, to: 'pi-2' });
  for (const part of ['', '/attributes', '/status', '/log', '/state'])
    await call(`GET agents/:address${part}`, { address });
  for (const action of ['stop', 'start', 'recall']) await call(`POST agents/:address/${action}`, { address });
  const { result: clone } = await call('POST agents/:address/clone', { address, to: 'pi-2' });
  const posted = await call('POST agents', { bundle, to: 'pi-2' });
  await call('GET agents');
  for (const { address } of [clone, posted]) await call('DELETE agents/:address', { address });
}

async function reports(call, _, round) {
  const { change } = await call('GET reports', { order: 'newest' });
  await call('POST reports', { kind: 'flood', severity: 'high' });
  await call('POST reports/:number/acknowledge', { number: round + 1 });
  await call('POST reports/:number/replies', { number: round + 1, text: 'A boat is on its way' });
  await call('GET reports/:number', { number: round + 1 });
  await call('GET reports/changes', { after: change });
  for (const path of ['reports/counts', 'reports/map', 'webhook']) await call(`GET ${path}`);
  await call('GET reports/counts', { text: 'marker 77' }, { variant: 'by text' });
  await call('GET reports/export', { format: 'csv', kind: 'flood' }, { variant: 'a fifth of them' });
  await call('POST reports/import', { file: reportFile(2 * round) });
  await call('POST notices', { text: 'Leave the east bank by 18:00' });
  const [{ number }] = await call('GET alerts');
  for (const action of ['acknowledge', 'reopen']) await call(`POST alerts/:number/${action}`, { number });
  await call('GET alerts/acknowledged');
}

async function readings(call) {
  const series = { device: 'unit-0', name: 'level' };
  await call('GET telemetry');
  for (const path of ['export', ':device/:name', ':device/:name/chart']) await call(`GET telemetry/${path}`, series);
}
