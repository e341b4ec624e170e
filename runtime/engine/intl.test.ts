import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { bareAgent } from '../../test/support/bare-agent.ts';
import { HOUR, KiB, MINUTE } from '../base/units.ts';

const NOON = 'new Date("2030-07-01T12:00:00Z")';

beforeAll(() => vi.stubEnv('TZ', 'Asia/Tokyo'));
afterAll(() => vi.unstubAllEnvs());

const evaluate = async (expression) =>
  (await bareAgent(`run: (ctx) => ${expression}`, { memory: 256 * KiB })).call('run');

test.each([
  ['Europe/Berlin', '2027-03-28T00:59:59Z', 'sun', '2027-03-28', '01:59:59', HOUR],
  ['Europe/Berlin', '2027-03-28T01:00:00Z', 'sun', '2027-03-28', '03:00:00', 2 * HOUR],
  ['America/Denver', '2030-01-01T03:30:00Z', 'mon', '2029-12-31', '20:30:00', -7 * HOUR],
  ['asia/kathmandu', '2030-01-01T18:15:00Z', 'wed', '2030-01-02', '00:00:00', 345 * MINUTE],
  ['UTC', '1969-12-31T23:00:00Z', 'wed', '1969-12-31', '23:00:00', 0],
])('the local time in %s at %s', async (zone, moment, weekday, date, time, offset) => {
  const timeOfDay = Date.parse(`1970-01-01T${time}Z`);
  const local = await evaluate(`ctx.localTime('${zone}', ${Date.parse(moment)})`);
  expect(local).toEqual({ weekday, date, time, timeOfDay, offset });
});

test.each([
  [`${NOON}.getHours()`, 12],
  [`${NOON}.getTimezoneOffset()`, 0],
  ['new Date(2030, 6, 1, 12).toISOString()', '2030-07-01T12:00:00.000Z'],
  [`${NOON}.toLocaleTimeString('en-GB', { timeZone: 'America/Denver' })`, '06:00:00'],
  [`${NOON}.toLocaleTimeString('en-GB')`, '12:00:00'],
  [`${NOON}.toLocaleTimeString()`, '12:00:00 PM'],
  [`${NOON}.toLocaleDateString(undefined, { timeZone: 'Pacific/Auckland' })`, '7/2/2030'],
  [`${NOON}.toLocaleString(['xx', 'de'], { weekday: 'long' })`, 'Montag'],
  [`ctx.localTime('America/Denver', ${NOON}).time`, '06:00:00'],
  ['new Date(NaN).toLocaleString("de")', 'Invalid Date'],
  ['(1234.5).toLocaleString("de")', '1.234,5'],
  ['(1 / 0).toLocaleString("de")', '∞'],
  ['({}).toLocaleString("de")', '[object Object]'],
  ['"i".toLocaleUpperCase("tr")', 'İ'],
  ['"a10".localeCompare("a9", undefined, { numeric: true })', 1],
  ['"a".localeCompare("b")', -1],
])('%s is %j, whatever the zone of the host', async (expression, value) => {
  expect(new Date(0).getHours()).toBe(9);
  expect(await evaluate(expression)).toBe(value);
});

test.each([
  ['ctx.localTime("Mars/Olympus")', '"Mars/Olympus" is not a time zone'],
  ['ctx.localTime()', 'nothing is not a time zone'],
  ['ctx.localTime("UTC", 9e15)', 'years 1 to 9999'],
  ['ctx.localTime("UTC", "noon")', 'not "noon"'],
  [`${NOON}.toLocaleString('en', { timeZone: 'Mars/Olympus' })`, 'Mars/Olympus'],
  [`${NOON}.toLocaleString('xx')`, 'no locale "xx"'],
  [`[${NOON}].toLocaleString('de')`, 'Array.toLocaleString cannot take a locale'],
  ['10n.toLocaleString("de")', 'BigInt.toLocaleString cannot take a locale'],
])('%s throws', (expression, message) => expect(evaluate(expression)).rejects.toThrow(message));

test('a bundle may use 64 formats, goes on using those, and takes none from another', async () => {
  const actions = `show: (ctx, timeZone) => ${NOON}.toLocaleTimeString('en-GB', { timeZone })`;
  const [agent, other] = [await bareAgent(actions), await bareAgent(actions)];
  for (const zone of ['UTC', ...Intl.supportedValuesOf('timeZone').slice(0, 63)]) await agent.call('show', zone);
  await expect(agent.call('show', 'Europe/Berlin')).rejects.toThrow('64 combinations');
  expect([await agent.call('show', 'UTC'), await other.call('show', 'Europe/Berlin')]).toEqual([
    '12:00:00',
    '14:00:00',
  ]);
});

test.each(['', ", 'de'", ', undefined, { numeric: true }'])(
  'the default budget sorts 3,000 names by localeCompare(b%s)',
  async (settings) => {
    const sort = `sort: () => names.sort((a, b) => a.localeCompare(b${settings}))[0]`;
    const preamble = 'const names = Array.from({ length: 3000 }, (_, n) => "pump " + ((n * 7919) % 3000))';
    expect(await (await bareAgent(sort, { preamble, memory: 1024 * KiB, budget: 100 })).call('sort')).toBe('pump 0');
  },
);

test.each(['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString'])(
  '%s takes options as in Node',
  async (method) => {
    const source = `(options) => { try { return ${NOON}.${method}('en-US', options) } catch { return 'throws' } }`;
    const agent = await bareAgent(`run: (ctx, options) => (${source})(options)`);
    const choices = [
      {},
      { month: 'long' },
      { hour: '2-digit' },
      { era: 'long' },
      { dateStyle: 'full' },
      { timeStyle: 'long' },
    ];
    for (const choice of choices) {
      const options = { ...choice, timeZone: 'America/Denver' };
      expect(await agent.call('run', options)).toBe(new Function(`return ${source}`)()(options));
    }
  },
);
