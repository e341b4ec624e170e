import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { scratch } from '../support/command.ts';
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
  const button = { driver: 'gpio', line: 4, bias: 'pull-up', activeLow: true, debounce: '200ms' };
  const { board, shows } = await openBoard({ inputs: { button } });
  const changes = [];
  board.onChange = ({ value }) => changes.push(value);
  await shows('button', false);
  await expect.poll(() => logOf(4)).toEqual(['read pull-up', 'watch pull-up']);
  appendFileSync(join(folder, '4.edges'), Buffer.concat([false, true, false].map(edge)));
  await shows('button', true);
  appendFileSync(join(folder, '4.edges'), edge(true));
  await shows('button', false);
  expect(changes).toEqual([true, false]);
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
