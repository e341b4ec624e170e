import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { Aedes } from 'aedes';
import { describe, expect, onTestFinished, test } from 'vitest';
import { availabilityTopics } from '../../device/drivers/mqtt-availability.ts';
import { Receiver } from '../../device/drivers/nmea.ts';
import { Board, SILENT } from '../../device/io/board.ts';
import { readConfig } from '../../device/io/config.ts';
import { VirtualClock } from '../../runtime/base/virtual-clock.ts';
import { scratch } from '../support/command.ts';
import { openBoard } from '../support/workbench.ts';

function tree(files, root = scratch()) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), `${content}\n`);
  }
  return root;
}

const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));

describe("the kernel's sensors", () => {
  const thermal = (temp) => under('class/thermal/thermal_zone3', { type: 'cpu-thermal', temp });
  const hwmon = (files) => under('class/hwmon/hwmon2', { name: 'ina219', ...files });
  const iio = (files) => under('bus/iio/devices/iio:device1', { name: 'adc', ...files });
  const w1 = (bytes, verdict, t) => ({
    'bus/w1/devices/28-0316a2794aff/w1_slave': `${bytes} : crc=${bytes.slice(-2)} ${verdict}\n${bytes} t=${t}`,
  });
  const ZONE = { driver: 'thermal', zone: 'cpu-thermal' };
  const chip = (channel) => ({ driver: 'hwmon', chip: 'ina219', channel });
  const METER = { meter: '{"note":"9007199254740993","id":9007199254740993,"volts":0.10000000000000000001}' };
  const DHT = { driver: 'iio', device: 'dht11@4', channel: 'temp' };
  const adc = (channel) => ({ driver: 'iio', device: 'adc', channel });

  test.each([
    [ZONE, thermal(48_312), 48.312],
    [{ ...ZONE, scale: 1.8, offset: 32 }, thermal(-5000), 23],
    [ZONE, thermal(''), /"", which is not a number/],
    [ZONE, thermal(-274_000), /not a number from -273.15/],
    [{ driver: 'thermal' }, thermal(1), /has no "thermal_zone0". It has: cpu-thermal/],
    [chip('in1'), hwmon({ in1_input: 12_040 }), 12.04],
    [chip('power1'), hwmon({ power1_input: 2_500_000 }), 2.5],
    [chip('fan1'), hwmon({ fan1_input: 1800, fan1_fault: 0 }), 1800],
    [chip('temp1'), hwmon({ temp1_input: 127_000, temp1_fault: 1 }), /temp1 has a fault/],
    [chip('curr1'), hwmon({}), /curr1_input: no such file/],
    [chip('in1'), { ...hwmon({}), 'class/hwmon/hwmon3/name': 'ina219' }, /hwmon2 and hwmon3 are all/],
    [adc('voltage0'), iio({ in_voltage0_raw: 1000, in_voltage0_scale: 2, in_voltage_scale: 9 }), 2],
    [adc('voltage0-voltage1'), iio({ 'in_voltage0-voltage1_raw': -8, 'in_voltage-voltage_scale': 0.125 }), -0.001],
    [adc('temp'), iio({ in_temp_raw: 100, in_temp_offset: 20, in_temp_scale: '62.500000' }), 7.5],
    [adc('temp'), iio({ in_temp_input: -3_274_800 }), /-3274.8, which it cannot measure/],
    [{ ...adc('temp'), scale: 1.8, offset: 32 }, iio({ in_temp_input: -3_274_800 }), /cannot measure/],
    [DHT, iio({ name: 'dht11@4', in_temp_input: -2000 }), -2],
    [DHT, iio({ name: 'dht11@4', in_temp_input: -52_000 }), /not a number from -40 to 125/],
    [adc('humidityrelative'), iio({ in_humidityrelative_input: 3_305_200 }), /cannot measure/],
    [chip('temp1'), hwmon({ temp1_input: -3_274_800 }), /cannot measure/],
    [{ driver: 'w1' }, w1('00 f8 4b 46 7f ff 02 10 b6', 'YES', -128_000), /not a number from -55 to 125/],
    [{ driver: 'file', path: 'dht', unit: '°C' }, { dht: -3274.8 }, /below absolute zero/],
    [adc('pressure'), iio({ in_pressure_input: '101.325000000' }), 101.325],
    [adc('accel_x'), iio({ in_accel_x_raw: 100, in_accel_scale: 0.098 }), 9.8],
    [{ driver: 'w1' }, w1('5e ff 4b 46 7f ff 02 10 b6', 'YES', -10_125), -10.125],
    [{ driver: 'w1' }, w1('50 05 4b 46 7f ff 10 10 bd', 'YES', 85_000), 85],
    [{ driver: 'w1' }, w1('50 05 4b 46 7f ff 0c 10 1c', 'YES', 85_000), /lost power/],
    [{ driver: 'w1' }, w1('ff ff ff ff ff ff ff ff ff', 'NO', -62), /checksum is wrong/],
    [{ driver: 'w1' }, w1('00 00 00 00 00 00 00 00 00', 'YES', 0), /stuck low/],
    [{ driver: 'file', path: 'meter' }, { meter: '9007199254740993' }, /past 2\^53/],
    [{ driver: 'file', path: 'meter', field: 'id' }, METER, /past 2\^53/],
    [{ driver: 'file', path: 'meter', field: 'id', type: 'text' }, METER, '9007199254740993'],
    [{ driver: 'file', path: 'meter', field: 'volts' }, METER, 0.1],
    [{ driver: 'file', path: 'level' }, { level: '21,5' }, /"21,5", which is not a number/],
    [{ driver: 'file', path: 'ups', field: 'mains', type: 'switch' }, { ups: '{"mains":"On"}' }, true],
  ])('%j (%#)', async (sensor, files, wanted) => {
    const { shows } = await openBoard({ sysfs: '.', inputs: { sensor } }, tree(files));
    await shows('sensor', wanted);
  });

  test('one that is unplugged gives an error, and a value again once it is back', async () => {
    const root = tree(thermal(1000));
    const { shows } = await openBoard({ sysfs: '.', inputs: { cpu: { ...ZONE, every: '10ms' } } }, root);
    rmSync(join(root, 'class'), { recursive: true });
    await shows('cpu', /no such file/);
    tree(thermal(2000), root);
    await shows('cpu', 2);
  });

  test("more hung sensors than Node has threads block neither another sensor nor Node's own files", async () => {
    const root = tree({ good: 1 });
    const hung = ['a', 'b', 'c', 'd', 'e', 'f'];
    execFileSync('mkfifo', hung, { cwd: root });
    const file = (path) => [path, { driver: 'file', path, every: '10ms', timeout: '300ms' }];
    const { shows } = await openBoard({ inputs: Object.fromEntries([...hung, 'good'].map(file)) }, root);
    await shows('f', /did not answer within 300 ms/);
    tree({ good: 2 }, root);
    await shows('good', 2);
    rmSync(join(root, 'f'));
    tree({ f: 3 }, root);
    await shows('f', 3);
    expect(await readFile(join(root, 'good'), 'utf8')).toBe('2\n');
  });
});

describe("the kernel's actuators", () => {
  const read = (root, ...paths) => paths.map((path) => readFileSync(join(root, path), 'utf8').trim());

  test('a PWM channel is exported, starts at its safe value, and takes a scaled range', async () => {
    const root = tree({ 'class/pwm/pwmchip0/export': '' });
    const fan = { driver: 'pwm', channel: 1, frequency: 25_000, min: 0, max: 100, scale: 0.01, safe: 100 };
    const { board, shows } = await openBoard({ sysfs: '.', outputs: { fan } }, root);
    expect(read(root, 'class/pwm/pwmchip0/export')).toEqual(['1']);
    const files = under('class/pwm/pwmchip0/pwm1', { period: 0, duty_cycle: 0, enable: 0 });
    tree(files, root);
    await shows('fan', 100);
    expect(read(root, ...Object.keys(files))).toEqual(['40000', '40000', '1']);
    board.write('fan', 30);
    await shows('fan', 30);
    expect(read(root, ...Object.keys(files))).toEqual(['40000', '12000', '1']);
  });

  test('an LED loses its trigger, and a file that is not there is not made', async () => {
    const root = tree(under('class/leds/ACT', { max_brightness: 255, brightness: 9, trigger: 'none [mmc0]' }));
    const outputs = { lamp: { driver: 'led', led: 'ACT' }, typo: { driver: 'file', path: 'valu' } };
    const { board, shows } = await openBoard({ sysfs: '.', outputs }, root);
    board.write('lamp', true);
    await shows('lamp', true);
    expect(read(root, 'class/leds/ACT/brightness', 'class/leds/ACT/trigger')).toEqual(['255', 'none']);
    expect(await board.shutDown('')).toEqual([expect.stringMatching(/"typo" could not be set.*no such file/)]);
    expect([read(root, 'class/leds/ACT/brightness'), existsSync(join(root, 'valu'))]).toEqual([['0'], false]);
  });
});

describe('a program', () => {
  const run = async (settings, args) =>
    (await openBoard({ calls: { tool: { driver: 'program', ...settings } } }, scratch())).board.call('tool', args);
  const ECHO = {
    command: ['printf', '%s|', '{text}', 'n={n}'],
    args: { text: { pattern: '.*' }, n: { min: 0, max: 9, default: 3 } },
  };

  test('gets each argument as one word, with no shell', async () => {
    expect(await run(ECHO, { text: '$(echo x) {n}; "b" $&' })).toBe('$(echo x) {n}; "b" $&|n=3|');
  });

  test.each([
    [{ text: '--help' }],
    [{ text: 'a\nb' }],
    [{ text: 1 }],
    [{ text: 'a', n: '1' }],
    [{ text: 'a', m: 1 }],
    [[]],
  ])('is not run with %j', (args) => expect(run(ECHO, args)).rejects.toMatchObject({ code: 'bad-input' }));

  test.each([
    [{ command: ['sh', '-c', 'echo broken >&2; exit 3'] }, 'sh exited with 3: broken'],
    [{ command: ['yes'], maxOutput: '1KiB' }, 'more than its limit of 1024 bytes'],
    [{ command: ['./missing'] }, 'no such file'],
    [{ command: ['echo', 'x'], type: 'json' }, 'not JSON'],
  ])('fails clearly (%#)', (settings, message) => expect(run(settings)).rejects.toThrow(message));

  test('is ended at its time limit, with all that it started', async () => {
    const pidFile = join(scratch(), 'pid');
    const command = ['sh', '-c', 'sleep 100 & echo $! > "$0"; wait', pidFile];
    await expect(run({ command, timeout: '500ms' })).rejects.toMatchObject({ code: 'timeout' });
    const state = () => readFile(`/proc/${readFileSync(pidFile, 'utf8').trim()}/stat`, 'utf8').catch(() => ') Z');
    await expect.poll(state).toContain(') Z');
  });

  test("does not see the device's environment, and can be an input", async () => {
    expect(await run({ command: ['env'], env: { MODE: 'a' } })).toMatch(/^((PATH|HOME|LANG)=.*\n)+MODE=a$/);
    const cpu = { driver: 'program', command: ['echo', "temp=47.2'C"], match: 'temp=([\\d.]+)' };
    await (await openBoard({ inputs: { cpu } })).shows('cpu', 47.2);
  });
});

test("a user's module gets its own settings, and the device's limits", async () => {
  const root = tree({
    'tank.mjs': `let level = 0;
      export default {
        input: ({ depth }) => ({ read: async () => level * depth }),
        output: () => ({ write(value) { level = value; } }),
        call: () => ({ call: (args) => ({ args }) }),
      };`,
  });
  const driver = './tank.mjs';
  const fields = {
    inputs: { level: { driver, depth: 3, every: '10ms', max: 10 } },
    outputs: { fill: { driver, min: 0, max: 5 } },
    calls: { echo: { driver } },
  };
  const { board, shows } = await openBoard(fields, root);
  board.write('fill', 2);
  await shows('level', 6);
  board.write('fill', 4);
  await shows('level', /12, which is not a number up to 10/);
  expect(await board.call('echo', [1])).toEqual({ args: [1] });
});

describe('MQTT', () => {
  async function startBroker() {
    const broker = await Aedes.createBroker();
    const server = createServer(broker.handle).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => new Promise((closed) => broker.close(() => server.close(closed))));
    const heard = [];
    broker.on(
      'publish',
      ({ topic, payload, retain }) => /^cmnd|\/[gs]et$/.test(topic) && heard.push([topic, `${payload}`, retain]),
    );
    const publish = (topic, payload, retain = false) =>
      new Promise((sent) => broker.publish({ topic, payload, retain }, sent));
    return { broker, heard, publish, common: { driver: 'mqtt', broker: `mqtt://127.0.0.1:${server.address().port}` } };
  }

  test("reads Zigbee2MQTT's state, but not a retained one, nor that of a sensor that is offline", async () => {
    const { common, heard, publish } = await startBroker();
    const topic = 'zigbee2mqtt/shed';
    const ask = { topic: `${topic}/get`, send: '{"temperature":""}' };
    await publish(topic, '{"temperature":99}', true);
    const shed = { ...common, topic, field: 'temperature', availability: `${topic}/availability`, ask };
    const { board, shows } = await openBoard({ inputs: { shed } });
    const changes = [];
    board.changed.on(({ value, error }) => changes.push(value ?? error));
    await expect.poll(() => heard).toEqual([[ask.topic, ask.send, false]]);
    for (const state of ['{"temperature":21.5}', '{"battery":90}', '{"temperature":null}', '{"temperature":22}'])
      await publish(topic, state);
    await publish(shed.availability, '{"state":"offline"}');
    await shows('shed', /is offline/);
    expect(changes).toEqual([21.5, expect.stringContaining('"null", which is not a number'), 22, expect.any(String)]);
  });

  test.each([
    ['cmnd/plug/POWER2', undefined, ['tele/plug/LWT']],
    ['zigbee2mqtt/hall/lamp/set/state', undefined, ['zigbee2mqtt/bridge/state', 'zigbee2mqtt/hall/lamp/availability']],
    ['z/shed', ['z/shed/availability'], ['z/bridge/state', 'z/shed/availability']],
    ['tele/plug/LWT', undefined, []],
    ['cmnd/plug/POWER', false, []],
    ['garden/pump', undefined, []],
  ])('%s with the availability %j follows %j', (topic, availability, topics) =>
    expect(availabilityTopics({ topic, availability })).toEqual(topics),
  );

  test('switches a Tasmota plug, and has the broker make it safe if the connection dies', async () => {
    const { broker, common, heard } = await startBroker();
    const { board, shows } = await openBoard({ outputs: { plug: { ...common, topic: 'cmnd/pump/POWER' } } });
    board.write('plug', true);
    await shows('plug', true);
    for (const client of Object.values(broker.clients)) client.conn.destroy();
    await expect.poll(() => heard).toEqual(['OFF', 'ON', 'OFF', 'ON'].map((word) => ['cmnd/pump/POWER', word, false]));
  });
});

describe('NMEA', () => {
  const sentence = (body) =>
    `$${body}*${Buffer.from(body)
      .reduce((sum, byte) => sum ^ byte)
      .toString(16)
      .padStart(2, '0')}`;
  const GGA = '$GPGGA,123519,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,*47';

  test('GGA and RMC make one fix', () => {
    const receiver = new Receiver();
    expect(receiver.read(GGA)).toEqual({ lat: 48.1173, lon: 11.5166667, altitude: 545.4, satellites: 8 });
    const fix = receiver.read(sentence('GNRMC,123520,A,3351.000,S,07030.000,W,010.0,084.4,230394,,,A'));
    expect(fix).toEqual({ lat: -33.85, lon: -70.5, altitude: 545.4, satellites: 8, speed: 5.14, course: 84.4 });
  });

  test.each([
    sentence('GPGLL,4916.45,N,12311.12,W,225444,A,A'),
    '$GPGLL,4916.45,N,12311.12,W',
    '$GPRMC,225446,A,4916.45,N,12311.12,W,,,191194,020.3,E',
    '$GPGGA,123519,4916.45,N,12311.12,W,1,,0.9,,M,46.9,M,,',
  ])('%s is a fix', (line) => expect(new Receiver().read(line)).toEqual({ lat: 49.2741667, lon: -123.1853333 }));

  test('a receiver that sends checksums is not believed without one', () => {
    const receiver = new Receiver();
    expect([GGA, GGA.slice(0, -3)].map((line) => receiver.read(line)?.lat)).toEqual([48.1173, undefined]);
  });

  test.each([GGA.replace('4807', '4808'), GGA.slice(0, 40), sentence('GPGSV,1,1,00'), sentence('PGRMC,A,1'), ''])(
    '%j is passed over',
    (line) => expect(new Receiver().read(line)).toBeUndefined(),
  );

  test.each([
    'GPGGA,123519,,,,,0,00,99.9,,,,,,',
    'GPRMC,123519,V,4807.038,N,01131.000,E,,,230394,,',
    'GPRMC,123519,A,4807.038,N,01131.000,E,,,230394,,,E',
    'GPGLL,4916.45,N,12311.12,W,225444,V,N',
    'GPGLL,,,,',
    'GPGGA,123519,,,,,1,08,0.9,,,,,,',
    'GPGGA,123519,9107.038,N,01131.000,E,1,08,0.9,,,,,,',
  ])('%s is no position', (body) => expect(() => new Receiver().read(sentence(body))).toThrow(/no fix|not a position/));
});

describe('the configuration file', () => {
  const pump = (settings) => ({ outputs: { pump: { driver: 'gpio', line: 17, ...settings } } });

  test.each([
    [{ output: {} }, 'unknown field "output". Did you mean "outputs"?'],
    [pump({ driver: 'gpoi' }), 'Did you mean "gpio"?'],
    [pump({ maxon: '1m' }), 'output "pump": unknown field "maxon". Did you mean "maxOn"?'],
    [pump({ maxOn: 60 }), 'expected a number and a unit'],
    [pump({ line: '17' }), 'without quotes'],
    [pump({ line: undefined }), '"line": is required'],
    [pump({ safe: 'off' }), '"safe" must be given as true or false'],
    [pump({ min: 0, max: 1 }), 'only true and false'],
    [pump({ driver: 'w1' }), 'has no outputs'],
    [pump({ driver: './none.js' }), 'there is no file'],
    [{ outputs: { fan: { driver: 'pwm', max: 100 } } }, 'give "scale" too'],
    [{ outputs: { fan: { driver: 'pwm', min: 0.2 } } }, '"safe" must be given as a number from 0.2 to 1'],
    [{ ...pump(), inputs: { pump: { driver: 'w1' } } }, '"pump" is named twice'],
    [{ inputs: { 'my pump': {} } }, 'is not a name'],
    [{ calls: { a: { driver: 'program', command: ['ls', '{dir}'] } } }, 'nothing fills {dir}'],
    [{ calls: { a: { driver: 'program', command: ['{x}'], args: { x: { choices: ['a'] } } } } }, 'must be fixed'],
    [{ calls: { a: { driver: 'program', command: ['ls'], args: { x: {} } } } }, 'needs "min" and "max", or'],
  ])('%j is refused', (fields, message) => expect(readConfig({ fields, folder: scratch() })).rejects.toThrow(message));

  test("the manual's examples are good, and each driver in them has a simulated form", async () => {
    const page = readFileSync('docs/drivers.md', 'utf8');
    const files = [...page.matchAll(/```json\n(\{\s*"(?:inputs|outputs|calls)".*?)```/gs)].map(([, text]) =>
      JSON.parse(text),
    );
    const folder = tree({ 'tank.mjs': /```js file=tank\.mjs\n(.*?)```/s.exec(page)[1] });
    const points = [];
    for (const fields of files) {
      const clock = new VirtualClock(0, () => new Promise(setImmediate));
      const board = new Board(await readConfig({ fields, folder, simulate: true }), clock, SILENT);
      await clock.until(board.open());
      points.push(...board.describe());
    }
    expect(points.filter(({ problem, simulated }) => problem || !simulated)).toEqual([]);
    expect(new Set(points.map(({ driver }) => driver)).size).toBe(14);
  });
});
