import { beforeAll, describe, expect, test } from 'vitest';
import { kindFrom } from '../../gateway/features/reports/kind.ts';
import { OWNER } from '../../runtime/node/api/caller.ts';
import { Field } from '../support/field.ts';
import { DAY, START } from '../support/world.ts';

const numbers = (reports) => reports.map(({ number }) => number);

describe('with five reports', () => {
  let field: Field;
  beforeAll(async () => {
    field = await Field.start();
    await field.file(
      {
        kind: 'flood',
        severity: 'low',
        place: 'Río Grande',
        position: { lat: 13.3, lon: -87.2 },
        observedAt: START - DAY,
      },
      { kind: 'flood', severity: 'high', position: { lat: 13.31, lon: -87.2 }, details: { road: 'CA-1' } },
      { kind: 'fire', severity: 'medium', position: { lat: -17, lon: 179.5 }, notes: 'Grande mill' },
      { kind: 'constructor', severity: 'high', position: { lat: -17, lon: -179.5 } },
    );
    await field.api('POST /v1/reports', { kind: 'road', severity: 'critical' });
    await field.api('POST /v1/reports/:number/acknowledge', { number: 2 });
  });

  test.each([
    [{ kind: 'flood,road' }, [1, 2, 5]],
    [{ severity: 'high,critical' }, [2, 4, 5]],
    [{ device: 'gateway' }, [5]],
    [{ until: '2030-01-01T00:00Z' }, [1]],
    [{ since: '2030-01-01T01:00+01:00' }, [2, 3, 4, 5]],
    [{ bbox: '-88,13,-87,14' }, [1, 2]],
    [{ bbox: '179,-18,-179,-16' }, [3, 4]],
    [{ bbox: '179,-18,181,-16' }, [3, 4]],
    [{ bbox: '-180,-90,180,90' }, [1, 2, 3, 4]],
    [{ near: '13.3,-87.2,1' }, [1]],
    [{ text: 'GRANDE rio' }, [1]],
    [{ text: 'ca-1' }, [2]],
    [{ text: 'ca-' }, [2]],
    [{ text: '4' }, [4]],
    [{ text: '1' }, [1, 2]],
    [{ text: '#1' }, [1]],
    [{ text: 'Report 3' }, [3]],
    [{ text: '#3', kind: 'flood' }, []],
    [{ text: 'gateway' }, [5]],
    [{ text: 'handheld mill' }, [3]],
    [{ text: 'gate' }, []],
    [{ numbers: '5,2,99' }, [2, 5]],
    [{ located: 'false' }, [5]],
    [{ located: 'true', bbox: '-88,13,-87,14' }, [1, 2]],
    [{ acknowledged: 'false', kind: 'flood' }, [1]],
  ])('%j selects %j', async (filter, expected) => {
    expect(numbers(await field.reports(filter))).toEqual(expected);
    expect((await field.api('GET /v1/reports/counts', filter)).total).toBe(expected.length);
    const { reports } = await field.api('GET /v1/reports/changes', { ...filter, after: 0 });
    expect(numbers(reports).sort()).toEqual(expected);
  });

  test.each([{ severity: 'grave' }, { since: '2030-01-01' }, { bbox: '1,2,3' }, { near: '1,x,3' }, { limit: '0' }])(
    '%j is refused by name',
    (filter) => expect(field.reports(filter)).rejects.toThrow(new RegExp(`^"${Object.keys(filter)}.*" is wrong`)),
  );

  test.each([
    ['oldest', [[1, 2], [3, 4], [5]]],
    ['newest', [[5, 4], [3, 2], [1]]],
  ])('pages go %s first', async (order, expected) => {
    const pages = [];
    for (let after: number | null | undefined; after !== null; ) {
      const page = await field.api('GET /v1/reports', { order, after, limit: 2 });
      pages.push(numbers(page.reports));
      after = page.next;
    }
    expect(pages).toEqual(expected);
  });

  test('counts add up', async () => {
    expect(await field.api('GET /v1/reports/counts')).toEqual({
      total: 5,
      unacknowledged: 4,
      bySeverity: { low: 1, medium: 1, high: 2, critical: 1 },
      byKind: { flood: 2, fire: 1, constructor: 1, road: 1 },
    });
  });

  test('a map gets a marker for each report, or for each cluster if they are too many', async () => {
    const bbox = '-88,13,-87,14';
    expect(numbers((await field.api('GET /v1/reports/map', { bbox })).markers)).toEqual([1, 2]);
    expect((await field.api('GET /v1/reports/map', { bbox, limit: 1 })).markers).toMatchObject([
      { count: 2, unacknowledged: 1, severity: 'high', number: 2, bounds: [-87.2, 13.3, -87.2, 13.31] },
    ]);
  });

  test('bounds and clusters take the short way across the 180th meridian', async () => {
    const bounds = [179.5, -17, -179.5, -17];
    expect(await field.api('GET /v1/reports/map', { numbers: '3,4' })).toMatchObject({ bounds });
    expect(await field.api('GET /v1/reports/map', { numbers: '3,4', limit: 1 })).toMatchObject({
      markers: [{ count: 2, lon: 180, bounds }],
    });
    expect((await field.api('GET /v1/reports/map')).bounds).toEqual([179.5, -17, -87.2, 13.31]);
  });
});

test('a search for a numbered name finds no longer one, and a kind is found without its accents', async () => {
  const field = await Field.start();
  const from = (device, notes) => ({ kind: 'flood', severity: 'low', author: `app@${device}`, notes });
  field.store([from('n-1'), from('n-10'), from('x', 'Ask n-1.'), from('x', 'n-12, station-1')]);
  await field.api('POST /v1/reports', { kind: kindFrom(' Inundación  súbita!'), severity: 'low' });
  expect(numbers(await field.reports({ text: 'N-1' }))).toEqual([1, 3]);
  expect(await field.reports({ kind: 'inundacion-subita' })).toMatchObject([{ kind: 'inundación-súbita' }]);
  for (const kind of ['洪水', 'Наводнение', 'बाढ़', 'İz'])
    await field.api('POST /v1/reports', { kind: kindFrom(kind), severity: 'low' });
  await expect(field.api('POST /v1/reports', { kind: kindFrom('?!'), severity: 'low' })).rejects.toThrow(/"kind"/);
});

test('a history says what each correction changed, also where the version before it is on another page', async () => {
  const field = await Field.start();
  const first = {
    kind: 'flood',
    severity: 'low',
    observedAt: START,
    notes: 'Rising',
    details: { depth: 1, road: 'A' },
  };
  const [corrects] = field.store([first]);
  await field.reports();
  const reply = () => field.api('POST /v1/reports/:number/replies', { number: 1, text: 'Go on' });
  const { reports: store } = field.gateway.up;
  const answer = { at: new Date(START).toISOString(), by: 'owner', text: 'Go on', messageId: null };
  await field.world.run(Promise.all(Array.from({ length: 1000 }, () => store.answer(1, OWNER, () => answer))));
  field.store([
    { ...first, corrects, notes: undefined, position: { lat: 1, lon: 2 }, details: { depth: 2, road: 'A' } },
  ]);
  await field.reports();
  const { history, earlier } = await reply();
  expect(history.at(-2).changes).toEqual([
    { field: 'position', from: null, to: { lat: 1, lon: 2 } },
    { field: 'notes', from: 'Rising', to: null },
    { field: 'details.depth', from: 1, to: 2 },
  ]);
  expect((await field.api('GET /v1/reports/:number', { number: 1, upTo: earlier })).history).toMatchObject([
    { type: 'filed', changes: [] },
    { type: 'replied' },
    { type: 'replied' },
  ]);
});

test('a follower hears of what comes, and of what leaves its filter', async () => {
  const field = await Field.start({ delay: 1000 });
  const follow = (after) => field.api('GET /v1/reports/changes', { after, acknowledged: 'false', wait: DAY });
  await field.fileOnly({ kind: 'flood', severity: 'low' });
  const start = await field.api('GET /v1/reports');
  expect(start.reports).toEqual([]);
  const first = await follow(start.change);
  expect(numbers(first.reports)).toEqual([1]);
  await field.api('POST /v1/reports/:number/acknowledge', { number: 1 });
  expect(await follow(first.change)).toEqual({ reports: [], others: [1], change: 2 });
  await expect(follow(3)).rejects.toThrow(/older data/);
});
