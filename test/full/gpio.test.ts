import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { launch, scratch } from '../support/command.ts';
import { program } from '../support/programs.ts';
import { Site } from '../support/site.ts';
import { openBoard } from '../support/workbench.ts';

/* Whichever version of libgpiod's tools is first on the PATH, over a chip that only they can see. */

let folder: string;
const logOf = (line) =>
  readFileSync(join(folder, `${line}.log`), 'utf8')
    .trim()
    .split('\n');
const isHeld = (line) => spawnSync('flock', ['-n', join(folder, `${line}.log`), 'true']).status !== 0;

beforeEach(() => {
  folder = scratch();
  program('gpioset', 'gpiod');
  const library = join(folder, 'chip.so');
  execFileSync(program('gcc'), ['-shared', '-fPIC', '-o', library, 'test/support/fake-gpiochip.c', '-ldl']);
  execFileSync('mkfifo', [join(folder, '4.edges')]);
  vi.stubEnv('GPIO_FOLDER', folder).stubEnv('LD_PRELOAD', library);
  onTestFinished(() => void vi.unstubAllEnvs());
});

/** `struct gpioevent_data` or `struct gpio_v2_line_event`. Each has its kind after a 64-bit time. */
function edge(isRising) {
  const event = Buffer.alloc(/ v1\./.test(execFileSync('gpioset', ['--version'], { encoding: 'utf8' })) ? 16 : 48);
  event.writeUInt32LE(isRising ? 1 : 2, 8);
  event.writeUInt32LE(4, 12);
  return event;
}

test('an input starts from its level, and follows its edges once they settle', async () => {
  writeFileSync(join(folder, '4.level'), '1');
  const button = { driver: 'gpio', line: 4, bias: 'pull-up', activeLow: true, debounce: '200ms', every: '1h' };
  const { board, shows } = await openBoard({ inputs: { button } });
  const changes = [];
  board.changed.on(({ value }) => changes.push(value));
  await shows('button', false);
  await expect.poll(() => logOf(4)).toEqual(['read pull-up', 'watch pull-up', 'read pull-up', 'watch pull-up']);
  appendFileSync(join(folder, '4.edges'), Buffer.concat([false, true, false].map(edge)));
  await shows('button', true);
  appendFileSync(join(folder, '4.edges'), edge(true));
  await shows('button', false);
  expect(changes).toEqual([true, false]);
});

test('a level that changed with no edge is found', async () => {
  const { shows } = await openBoard({ inputs: { float: { driver: 'gpio', line: 4, every: '100ms' } } });
  await shows('float', false);
  writeFileSync(join(folder, '4.level'), '1');
  await shows('float', true);
});

test('a level that is read as the bias is set does not count', async () => {
  // A pipe, so that the first read gets low, as from a line that has not been pulled up yet.
  const level = join(folder, '4.level');
  execFileSync('mkfifo', [level]);
  const script = 'exec 3> "$0"; printf 1 > "$0.new"; mv "$0.new" "$0"; printf 0 >&3';
  launch('sh', ['-c', script, level]);
  const door = { driver: 'gpio', line: 4, bias: 'pull-up', every: '1h' };
  const { shown } = await openBoard({ inputs: { door } });
  await expect.poll(() => typeof shown('door')).toBe('boolean');
  expect(shown('door')).toBe(true);
});

test('a gpioset that takes its time to fail never counts as a write, and raises an alert', async () => {
  writeFileSync(join(folder, '17.late'), '');
  const { board, alerts, shown, shows } = await openBoard({ outputs: { relay: { driver: 'gpio', line: 17 } } });
  const values = [];
  board.changed.on(({ value }) => values.push(value));
  board.write('relay', true);
  await expect.poll(() => alerts).toEqual([expect.stringMatching(/relay cannot be set.*gpioset exited with 1/)]);
  expect([values.filter((value) => value !== undefined), typeof shown('relay')]).toEqual([[], 'string']);
  rmSync(join(folder, '17.late'));
  await shows('relay', true);
});

test.each([
  ['the header of a Pi 5 whose kernel numbers it 4', undefined, false],
  ['a label', 'pinctrl-rp1', false],
  ['a name', 'gpiochip4', false],
  ['a label that no chip has', 'pinctrl-rp2', /no GPIO chip "pinctrl-rp2".*gpiochip4 \(pinctrl-rp1\)/],
])('the chip is found by %s', async (_, chip, wanted) => {
  vi.stubEnv('GPIO_WIRED', '4')
    .stubEnv('GPIO_LABEL_0', 'gpio-brcmstb@107d508500')
    .stubEnv('GPIO_LABEL_4', 'pinctrl-rp1');
  const { shows } = await openBoard({ outputs: { relay: { driver: 'gpio', chip, line: 17 } } });
  await shows('relay', wanted);
});

test('an output starts safe, is held, is not touched by a write that changes nothing, and ends safe', async () => {
  const { board, shows } = await openBoard({ outputs: { relay: { driver: 'gpio', line: 17, activeLow: true } } });
  for (const value of [true, true, false, true]) {
    board.write('relay', value);
    await shows('relay', value);
  }
  await expect.poll(() => logOf(17)).toEqual(['high', 'low', 'high', 'low']);
  expect(isHeld(17)).toBe(true);
  expect([await board.shutDown(''), await board.close(), logOf(17).slice(4), isHeld(17)]).toEqual([
    [],
    [],
    ['high'],
    false,
  ]);
});

test('a line that is busy or does not exist is an error, and a busy one is taken once it is free', async () => {
  const outputs = { relay: { driver: 'gpio', line: 17 } };
  const first = await openBoard({ outputs });
  await expect.poll(() => logOf(17)).toEqual(['low']);
  const { shows } = await openBoard({ outputs, inputs: { far: { driver: 'gpio', line: 99 } } });
  await shows('relay', /busy/);
  await shows('far', /gpioget exited with 1/);
  await first.board.close();
  await shows('relay', false);
});

test('a device that is killed leaves no line held, so that its outputs can be made safe', async () => {
  const site = new Site();
  const config = { inputs: { door: { driver: 'gpio', line: 4 } }, outputs: { relay: { driver: 'gpio', line: 17 } } };
  writeFileSync(site.path('io.json'), JSON.stringify(config));
  await site.gateway();
  const device = await site.connectedDevice('pi-1', '--mqtt', site.addresses.mqtt, '--config', 'io.json');
  await site.deploy('pi-1', site.sign("start(ctx) { ctx.io.write('relay', true); }", { grants: ['io:write:relay'] }));
  await expect.poll(() => [logOf(17), isHeld(4)]).toEqual([['low', 'high'], true]);
  await device.kill();
  await expect.poll(() => [isHeld(17), isHeld(4)]).toEqual([false, false]);
  await site.say('io', 'safe', '--data', site.path('.midge/devices/pi-1'));
  expect(logOf(17)).toEqual(['low', 'high', 'low']);
});
