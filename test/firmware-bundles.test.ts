import { describe, expect, test } from 'vitest';
import { testAgent } from '../cli/testing/index.ts';
import { filingIn, isReport } from '../runtime/features/reports/wire-form.ts';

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

  test('raises an alert if its sensor stays lost, and not for one bad reading', async () => {
    const agent = await start(10);
    for (const [sample, lasts] of [
      [undefined, 5000],
      [10, 120_000],
      [undefined, 59_000],
    ]) {
      agent.inputs.temperature = sample;
      expect(await agent.advance(lasts)).toEqual([]);
    }
    expect(await agent.advance(120_000)).toMatchObject([{ ontology: 'midge-alert', receivers: ['ops@gateway'] }]);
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
  const reports = (agent) => agent.sent.filter(isReport).map(filingIn);
  const common = { severity: 'high', place: 'Mill', observedAt: Date.UTC(2029, 11, 31) };

  test.each([
    ['city', { injured: 3, needs: ['water'] }],
    ['bridge', { condition: 'damaged', passable: true, loadTonnes: 3.5 }],
    ['road', { openTo: 'foot', blockedBy: ['mud'] }],
    ['weather', { windKmh: 140 }],
  ])('a %s form becomes a report, with its own answers as details', async (form, details) => {
    const agent = await start();
    const id = await agent.call('submit', { form, values: { ...common, ...details } });
    expect(reports(agent)).toMatchObject([{ ...common, id, kind: form, details }]);
  });

  test('the last form says its own kind, and a correction names what it replaces', async () => {
    const agent = await start();
    const corrects = await agent.call('submit', { form: 'other', values: { ...common, kind: 'fire' } });
    await agent.call('submit', { form: 'other', values: { ...common, kind: 'epidemic' }, corrects });
    expect(reports(agent)).toMatchObject([
      { kind: 'fire', details: undefined },
      { kind: 'epidemic', corrects },
    ]);
  });

  test('the longest report fits a handheld', async () => {
    const agent = await start();
    const needs = ['water', 'food', 'shelter', 'medical', 'power'];
    const longest = { place: '𠮷'.repeat(100), notes: '𠮷'.repeat(800), position: { lat: 1.1, lon: 2.2 }, needs };
    await agent.call('submit', { form: 'city', values: { ...common, ...longest, injured: 1e6, dead: 1e6 } });
    expect(reports(agent)[0].notes).toBe(longest.notes);
  });

  test('a script files a report without a form', async () => {
    const agent = await start();
    const { id } = await agent.call('file', { kind: ' Flood ', place: 'São Brás ' });
    expect(reports(agent)).toMatchObject([{ id, kind: 'flood', severity: 'medium', place: 'São Brás' }]);
    await agent.restart();
    expect(await agent.call('file', { kind: 'fire', position: { lat: 1, lon: 2 } })).toMatchObject({ number: 2 });
  });

  test.each([
    [{ kind: 'flud' }, 'kind must be one of'],
    [{ place: ' ' }, 'needs a place or a position'],
    [{ severity: 'grave' }, '"severity" is wrong'],
    [{ note: 'lost' }, '"note" is not a field'],
  ])('a bad report sends nothing (%#)', async (fields, message) => {
    const agent = await start();
    await expect(agent.call('file', { kind: 'road', place: 'Mill', ...fields })).rejects.toThrow(message);
    expect(reports(agent)).toEqual([]);
  });
});
