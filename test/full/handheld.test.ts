import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { inTerminal, MIDGE_COMMAND } from '../support/pseudo-terminal.ts';
import { Site } from '../support/site.ts';

const [ENTER, ESCAPE, CLEAR, QUIT] = ['\r', '\x1b', '\x15', '\x03'];
const SIM = `${MIDGE_COMMAND} sim palm-1 --baud 1000000`;
/** Says afterwards whether the terminal's settings are as they were. */
const watched = (command) => `was=$(stty -g); ${command}; echo "exit $?"; [ "$(stty -g)" = "$was" ] && echo restored`;

async function siteWithGateway() {
  const site = new Site();
  await site.gateway();
  return site;
}

test('a report is typed, outlives kill -9, is sent, and is answered in any script without breaking the frame', async () => {
  const site = await siteWithGateway();
  const first = inTerminal(`echo $$ > pid; exec ${SIM}`, site.options);
  await first.shows(/palm-1 +online/);
  await site.say('deploy', resolve('firmware-bundles/sitrep'), '--to', 'palm-1');
  first.type('1');
  await first.shows(/2 Bridge/);
  first.type(`23\x1b[200~橋\r\nجسر\x1b[201~${ENTER}211,234${ENTER}`);
  await first.shows(/thousands/);
  // An answer comes only after all that was written before it is on disk.
  await site.call('node@palm-1', 'logs', { name: 'nobody' });
  process.kill(Number(readFileSync(site.path('pid'), 'utf8')), 'SIGKILL');
  await first.ended;

  const palm = inTerminal(watched(SIM), site.options);
  await palm.shows(/1 unsent/);
  palm.type('211');
  await palm.shows(/> 1,234[\s\S]*thousands/);
  palm.type(`${CLEAR}٣,٥${ENTER}`);
  await palm.shows(/Safe load: 3\.5 t/);
  palm.type('1');
  await palm.shows(/Delivered\.[\s\S]*Place: 橋 جسر/);

  const [{ id }] = await site.apiOf('palm-1').get('outbox');
  const text = `\x1b[2J\x1b]0;owned\x07\u202e\u0301שלום ${'橋'.repeat(20)} 👨‍👩‍👧‍👦👨‍👩‍👧‍👦👨‍👩‍👧‍👦 ${'❤️'.repeat(20)} e\u0301nd`;
  const message = { performative: 'inform', receivers: ['ops@palm-1'], inReplyTo: id, content: { text } };
  await site.api.call('POST', 'messages', { message, wait: 0 });
  palm.type(ESCAPE.repeat(2));
  await palm.shows(/1 new/);
  palm.type('41');
  await palm.shows(/About: 橋[\s\S]*\[2J[\s\S]*e\u0301nd[\s\S]*Esc back +│/);
  const side = '│'.repeat(12);
  expect([0, 33, 34].map((column) => palm.column(column, 14))).toEqual([`┌${side}└`, `┐${side}┘`, '']);

  palm.type(QUIT);
  await palm.shows(/is connected[\s\S]*exit 0\nrestored/);
  expect([palm.emulator.buffer.active.type, palm.emulator.modes]).toMatchObject([
    'normal',
    { wraparoundMode: true, bracketedPasteMode: false },
  ]);
});

test('midge device fills a terminal of 32 by 12, and gives it back on a signal', async () => {
  const site = await siteWithGateway();
  const device = `${MIDGE_COMMAND} device --profile palm --join ${await site.token('hand')} --serial ${site.addresses.line}`;
  const palm = inTerminal(watched(`sh -c 'echo $$ > pid; exec "$@"' - ${device}`), site.options, {
    cols: 32,
    rows: 12,
  });
  await palm.shows(/^hand {22}online\n1 New *\n(.*\n){9}Enter open/);
  process.kill(Number(readFileSync(site.path('pid'), 'utf8')), 'SIGTERM');
  await palm.shows(/exit 0\nrestored/);
});

test.each([
  ['with --no-screen', `${SIM} --no-screen`],
  ['in the background', `set -m; ${SIM} & trap 'kill $!' HUP INT; wait`],
])('%s, a palm prints only its log', async (_, command) => {
  const site = await siteWithGateway();
  const palm = inTerminal(command, site.options);
  await palm.shows(/is connected/);
  expect(palm.emulator.buffer.active.type).toBe('normal');
  palm.type(QUIT);
  await palm.ended;
});

test('--screen says what it needs', async () => {
  const site = new Site();
  await site.refuses(/needs a terminal/, 'sim', '--screen');
  await site.refuses(/one device/, 'sim', '--screen', '--count', '2');
});
