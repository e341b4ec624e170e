import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { eachLine } from '../../device/drivers/text-lines.ts';
import { openPort } from '../../runtime/platform/node/serial/serial-port.ts';
import { scratch } from '../support/command.ts';
import { plugIn } from '../support/programs.ts';
import { openBoard } from '../support/workbench.ts';

/** The far end of a cable whose near end is `port`. */
async function peripheral(port, answers = {}) {
  const cable = await plugIn(port, `${port}-far`);
  const { stream, close } = await openPort(`${port}-far`, 9600);
  const heard = [];
  onTestFinished(close);
  void eachLine(stream, (line) => heard.push(line) && line in answers && stream.write(`${answers[line]}\r\n`));
  return { cable, heard, say: (text) => stream.write(text) };
}

test('inputs, an output and a call share a port, and come back after an unplug', async () => {
  const port = join(scratch(), 'tty');
  const answers = { 'V?': '12.6', 'A?': '0.4', 'PUMP 0': 'OK', 'PUMP 1': 'OK', 'DOSE 5': 'DONE 5' };
  const far = await peripheral(port, answers);
  const on = { driver: 'serial', port };
  const { board, shows } = await openBoard({
    inputs: {
      level: { ...on, match: '^L=(.*)' },
      volts: { ...on, ask: 'V?', every: '1h' },
      amps: { ...on, ask: 'A?', every: '1h' },
    },
    outputs: { pump: { ...on, send: 'PUMP {value}', confirm: '^OK$', greeting: '^ready' } },
    calls: { dose: { ...on, send: 'DOSE {ml}', args: { ml: { min: 1, max: 9 } }, match: 'DONE (.*)', type: 'number' } },
  });
  await shows('volts', 12.6);
  await shows('amps', 0.4);
  far.say(`${'x'.repeat(10_000)}\nL=4`);
  far.say('2.5\r\n');
  await shows('level', 42.5);
  far.say('L=err\n');
  await shows('level', /not a number/);
  board.write('pump', true);
  await shows('pump', true);
  expect(await board.call('dose', { ml: 5 })).toBe(5);
  far.say('ready\n');
  await expect.poll(() => far.heard.slice(-3)).toEqual(['PUMP 1', 'DOSE 5', 'PUMP 1']);

  await far.cable.kill('SIGTERM');
  await shows('volts', /unplugged|cannot open/);
  await expect(board.call('dose', { ml: 5 })).rejects.toThrow('It did not run');
  const again = await peripheral(port, answers);
  await shows('pump', true);
  expect(again.heard).not.toContain('DOSE 5');
});

test('a GPS gives a fix, and an error once it falls silent', async () => {
  const port = join(scratch(), 'tty');
  const far = await peripheral(port);
  const { board, shows } = await openBoard({ inputs: { gps: { driver: 'nmea', port, stale: '1s' } } });
  const fixes = [];
  board.changed.on(({ value }) => value && fixes.push(value));
  far.say('9,M,,*47\r\n$GPGGA,123519,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,*47\r\n');
  await expect.poll(() => fixes).toEqual([{ lat: 48.1173, lon: 11.5166667, altitude: 545.4, satellites: 8 }]);
  await shows('gps', /nothing has come from it for 1 s/);
});

test('a GPS that ends its lines with CR alone is read, and one that gives no position is quoted', async () => {
  const port = join(scratch(), 'tty');
  const far = await peripheral(port);
  const { shows } = await openBoard({ inputs: { gps: { driver: 'nmea', port } } });
  far.say('$GPGSV,1,1,00\r');
  await shows('gps', /only such as "\$GPGSV,1,1,00"/);
  far.say('$GPGLL,4916.45,N,12311.12,W,225444,A\r');
  await shows('gps', { lat: 49.2741667, lon: -123.1853333 });
});
