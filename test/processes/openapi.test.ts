import { Validator } from '@seriousme/openapi-schema-validator';
import Ajv from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { Site } from '../support/site.ts';

const operationsIn = ({ paths }) =>
  Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ name: `${method.toUpperCase()} ${path}`, ...operation })),
  );

test('the description is valid, and each call has a summary and an answer', async () => {
  const site = new Site();
  await site.gateway();
  const description = await site.api.get('openapi.json');
  expect(await new Validator().validate(structuredClone(description))).toEqual({ valid: true });
  const lacking = operationsIn(description).filter(
    ({ summary, responses }) => !summary || Object.keys(responses).length < 2,
  );
  expect(lacking.map(({ name }) => name)).toEqual([]);

  const { paths, components } = description;
  expect(paths['/v1/rollouts'].post.requestBody.content['application/json'].schema.required).toEqual(['bundle', 'to']);
  expect(components.schemas.Listing.required).toEqual(['devices', 'agents', 'dropped']);
  expect(Object.keys(paths['/v1/agents'].post.responses)).toEqual(['201', 'default']);
  expect(paths['/v1/backup'].get.responses[200].content).toEqual({ 'application/gzip': {} });
});

test("a working fleet's answers fit their descriptions", async () => {
  const site = new Site();
  await site.gateway();
  await site.start('sim', 'pi-1', '--profile', 'pi').printed(/is connected/);
  await site.say('deploy', 'firmware-bundles/telemetry', '--to', 'pi-1');
  const description = await site.api.get('openapi.json');
  const ajv = new Ajv({ strict: false }).addSchema(description, 'api');

  /** @param fields those in the path as well */
  async function check(name, fields = {}) {
    const [method, template] = name.split(' ');
    const filled = template.replace(/\{(\w+)\}/g, (_, field) => fields[field]);
    const rest = Object.entries(fields).filter(([field]) => !template.includes(`{${field}}`));
    const answer = await site.api.call(method, filled, Object.fromEntries(rest));
    const path = `/v1/${template}`.replaceAll('/', '~1');
    const fits = ajv.getSchema(
      `api#/paths/${path}/${method.toLowerCase()}/responses/200/content/application~1json/schema`,
    );
    expect(fits(answer) ? [] : fits.errors, name).toEqual([]);
    expect(fits('something else'), name).toBe(false);
  }

  const [bundle, agent] = [toBase64(site.sign()), { node: 'pi-1', name: 'telemetry' }];
  const message = { performative: 'request', content: { action: 'read', args: { raw: { $bytes: 'AQI=' } } } };
  await check('POST rollouts', { bundle, to: 'all', dryRun: true });
  await check('POST rollouts', { bundle, to: 'all' });
  await check('POST messages', { message: { ...message, receivers: ['telemetry@pi-1'] }, wait: 30_000 });
  await check('POST broadcasts', { message, agent: 'telemetry', to: 'all' });
  await check('POST devices', { name: 'pi-2' });
  await check('POST labels', { to: 'pi-1', set: ['site=north'] });
  await check('POST tokens', { name: 'ci', actions: ['read'] });
  await check('POST reports', {
    kind: 'flood',
    severity: 'high',
    position: { lat: 1, lon: 2 },
    details: { depth: [1] },
  });
  await check('POST reports/{number}/replies', { number: 1, text: 'Seen' });
  await check('POST units/{address}/subscription', { address: 'telemetry@pi-1' });
  await check('GET reports/changes', { after: 0 });
  await check('GET rollouts/{id}', { id: 1 });
  await check('GET nodes/{node}/agents/{name}', agent);
  await check('GET inbox', { wait: 30_000 });
  await check('GET telemetry', { wait: 30_000 });
  for (const end of ['io', 'logs', 'space']) await check(`GET nodes/{node}/${end}`, { node: 'pi-1' });
  for (const end of ['', '/chart'])
    await check(`GET telemetry/{device}/{name}${end}`, { device: 'pi-1', name: 'relay' });
  for (const { name, parameters, responses } of operationsIn(description)) {
    const needsNothing = name.startsWith('GET') && !parameters.some(({ required }) => required);
    if (needsNothing && responses[200].content['application/json'] && !['GET /v1/io', 'GET /v1/restore'].includes(name))
      await check(name.replace('/v1/', ''));
  }
});
