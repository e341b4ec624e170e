import { describe, expect, test } from 'vitest';
import { testAgent } from '../cli/testing/index.ts';

describe('thermostat', () => {
  const start = (temperature, options) =>
    testAgent('firmware-bundles/thermostat', { inputs: { temperature }, profile: 'palm', ...options });

  test('switches only outside its dead band', async () => {
    const agent = await start(20);
    const heater = [];
    for (const temperature of [19.6, 19.5, 20.4, 20.5, 19.6]) {
      agent.inputs.temperature = temperature;
      await agent.advance(5000);
      heater.push(agent.outputs.heater);
    }
    expect(heater).toEqual([false, true, true, false, false]);
  });

  test.each([undefined, 'error'])('turns the heater off when the sensor gives %s', async (sample) => {
    const agent = await start(10);
    expect(agent.outputs.heater).toBe(true);
    agent.inputs.temperature = sample;
    await agent.advance(5000);
    expect([agent.outputs.heater, await agent.call('status')]).toMatchObject([false, { temperature: null }]);
  });

  test('acts on a new target at once, and keeps it over a restart', async () => {
    const agent = await start(21);
    expect(await agent.call('setTarget', { celsius: 23 })).toEqual({ target: 23, heating: true, temperature: 21 });
    await agent.restart(60_000);
    expect(await agent.send({ performative: 'query-ref' })).toMatchObject([{ content: { target: 23, heating: true } }]);
  });

  test('refuses a target that is out of range or not a number', async () => {
    const agent = await start(21, { config: { highest: 25 } });
    for (const celsius of [4, 26, '22', null, undefined]) {
      await expect(agent.call('setTarget', { celsius })).rejects.toThrow('a number from 5 to 25');
    }
    expect(await agent.state()).toMatchObject({ target: 20 });
  });

  test('does not start with a setting given as text', async () => {
    await expect(start(21, { config: { hysteresis: '0.5' } })).rejects.toThrow('config.hysteresis must be a number');
  });
});

describe('sitrep', () => {
  const start = () => testAgent('firmware-bundles/sitrep', { profile: 'palm' });
  const reports = (agent) => agent.sent.filter(({ ontology }) => ontology === 'sitrep');

  test('sends each report once, numbered on from before a restart, and a critical one as urgent', async () => {
    const agent = await start();
    await agent.call('file', { kind: ' Flood ', place: 'São Brás ' });
    await agent.restart();
    expect(await agent.call('file', { kind: 'fire', place: 'Mill', severity: 'critical' })).toEqual({ number: 2 });
    const [first, second, ...others] = reports(agent);
    const observedAt = Date.UTC(2030, 0) / 1000;
    expect(first.content).toEqual({ number: 1, kind: 'flood', severity: 'medium', place: 'São Brás', observedAt });
    expect([first.priority, second.priority, others]).toEqual([undefined, 'urgent', []]);
  });

  test('the longest report fits a handheld', async () => {
    const agent = await start();
    await agent.call('file', { kind: 'road', place: '橋'.repeat(120), notes: '橋'.repeat(1000) });
    expect(reports(agent)[0].content.notes).toHaveLength(1000);
  });

  test.each([
    [{ kind: 'flud' }, 'kind must be one of'],
    [{ place: ' ' }, 'place must be text'],
    [{ notes: 'x'.repeat(1001) }, 'notes must be text'],
    [{ note: 'lost' }, 'has no "note"'],
  ])('a bad form sends nothing and uses no number (%#)', async (fields, message) => {
    const agent = await start();
    await expect(agent.call('file', { kind: 'road', place: 'Mill', ...fields })).rejects.toThrow(message);
    expect([reports(agent), await agent.state()]).toEqual([[], { filed: 0 }]);
  });
});
