import { describe, expect, test } from 'vitest';
import { FIELDS, fieldTeam, formApp } from '../support/field-team.ts';
import { DAY, START } from '../support/world.ts';

const inputsOf = ({ fields }) => Object.fromEntries(fields.map(({ name, input }) => [name, input]));
const statuses = (ui) => ui.outbox().map(({ status }) => status);

describe('drafts', () => {
  test('half-typed text survives a power cut, and a time still means the day it was typed', async () => {
    const { world, palm, ui, fill, taken } = await fieldTeam();
    const id = fill({ place: 'Río', depth: '1,234', seen: 'yesterday 14:30' });
    await world.run(ui().saved());
    await world.pass(DAY);
    await palm.reboot();
    expect(inputsOf(ui().draft(id))).toMatchObject({ place: 'Río', depth: '1,234' });
    expect(() => ui().submit(id)).toThrow('Depth: Is "," for thousands');
    ui().submit(fill({ depth: '1,2' }, id));
    await world.pass(1000);
    expect((await taken())[0].values).toEqual({ place: 'Río', depth: 1.2, seen: START - 9.5 * 3_600_000 });
  });

  test('a form is updated while half filled in', async () => {
    const { world, palm, ui, fill, taken } = await fieldTeam();
    const id = fill({ place: 'Mill', depth: '3', needs: ['water', 'food'], seen: 'now' });
    const fields = {
      name: { type: 'text', label: 'Name', required: true },
      place: FIELDS.place,
      depth: { ...FIELDS.depth, unit: 'ft' },
      needs: { ...FIELDS.needs, choices: ['water', 'fuel'] },
    };
    await world.install(palm, formApp('2.0.0', fields));
    fill({ name: 'Ana' }, id);
    await world.run(ui().saved());
    await palm.reboot();
    expect(inputsOf(ui().draft(id))).toEqual({ name: 'Ana', place: 'Mill', depth: '', needs: ['water'] });
    expect(ui().draft(id).leftovers).toEqual([
      { label: 'Depth', text: '3 m' },
      { label: 'Needs', text: 'Food' },
      { label: 'Seen', text: 'now' },
    ]);
    expect(() => ui().submit(id)).toThrow('no longer fit');
    ui().dropLeftovers(id);
    ui().submit(id);
    await world.pass(1000);
    expect((await taken())[0].values).toEqual({ name: 'Ana', place: 'Mill', needs: ['water'] });
  });

  test('a draft can be worked on while its agent is away, and sent when it is back', async () => {
    const { world, palm, ui, fill, taken } = await fieldTeam();
    const id = fill({ depth: '2' });
    await world.run(palm.node.host.remove('probe'));
    await world.run(ui().saved());
    await palm.reboot();
    expect(ui().forms()).toEqual([]);
    expect(() => ui().submit(fill({ place: 'Mill' }, id))).toThrow('probe is not taking this form now');
    await world.install(palm, formApp());
    ui().submit(id);
    await world.pass(1000);
    expect(await taken()).toEqual([{ form: 'flood', values: { place: 'Mill', depth: 2 } }]);
  });

  test('a clock that is days behind refuses no true date, and is made up for once the time is learnt', async () => {
    const { world, palm, link, ui, fill, taken } = await fieldTeam();
    link.isCut = true;
    palm.clockError = -3 * DAY;
    await palm.reboot();
    const typedAt = START + world.now;
    const ids = ['now', '2030-01-01 00:00'].map((seen) => fill({ place: 'Mill', seen }));
    expect(ui().drafts()).toMatchObject([{ obstacle: undefined }, { obstacle: undefined }]);
    link.isCut = false;
    await world.until(() => ui().device().isOnline);
    for (const id of ids) ui().submit(id);
    await world.pass(1000);
    expect((await taken()).map(({ values }) => values.seen)).toEqual([expect.closeTo(typedAt, -3), START]);
  });

  test('with the disk full, nothing is submitted and what is typed is saved later', async () => {
    const { world, palm, ui, fill } = await fieldTeam();
    palm.isDiskFull = true;
    const id = fill({ place: 'Mill' });
    await world.until(() => ui().device().trouble !== undefined);
    expect(() => ui().submit(id)).toThrow('cannot write to storage');
    palm.isDiskFull = false;
    await world.run(ui().saved());
    await palm.reboot();
    expect(ui().drafts()).toMatchObject([{ id, summary: 'Mill' }]);
  });

  test('input that no screen could have made is refused, and so is a draft past the limit', async () => {
    const { ui, fill } = await fieldTeam();
    for (const inputs of [{ plaec: 'x' }, { place: ['x'] }, { needs: 'water' }, { needs: ['gold'] }]) {
      expect(() => fill(inputs)).toThrow(/no field|does not take/);
    }
    expect(ui().drafts()).toEqual([]);
    for (let count = 0; count < 50; count++) fill({ place: 'Mill' });
    expect(() => fill({})).toThrow('50 drafts already');
  });

  test('without the grant, an agent offers no forms', async () => {
    const { ui } = await fieldTeam(formApp('1.0.0', FIELDS, { grants: [] }));
    expect(ui().forms()).toEqual([]);
  });
});

describe('submitting', () => {
  test('wherever the power is cut, a form is either still a draft or taken once', async () => {
    const { world, palm, ui, fill, taken } = await fieldTeam();
    world.flushTime = () => 4;
    const outcomes = new Set();
    for (let moment = 0; moment < 12; moment++) {
      const id = fill({ place: `at ${moment}` });
      await world.run(ui().saved());
      ui().submit(id);
      await world.pass(moment);
      await palm.reboot();
      await world.pass(5000);
      const isDraft = ui().draft(id) !== undefined;
      expect([(await taken()).length, ui().outbox().length]).toEqual(Array(2).fill(isDraft ? moment : moment + 1));
      if (isDraft) ui().submit(id);
      expect(() => ui().submit(id)).toThrow('sent or discarded');
      outcomes.add(isDraft);
      await world.pass(5000);
    }
    expect([outcomes.size, (await world.gateway.inbox()).length]).toEqual([2, 12]);
    expect([statuses(ui()), await palm.inbox()]).toEqual([Array(12).fill('delivered'), []]);
  });

  test('a form that its agent refuses is a draft again, with the reason', async () => {
    const { world, palm, ui, fill } = await fieldTeam();
    const id = fill({ place: 'Atlantis', depth: '3,5' });
    ui().submit(id);
    await world.pass(1000);
    await palm.reboot();
    expect([ui().outbox(), ui().drafts()]).toMatchObject([[], [{ id, refusal: 'No such place.' }]]);
    expect(inputsOf(ui().draft(id))).toMatchObject({ place: 'Atlantis', depth: '3,5' });
  });

  test('a form that is swapped while the submission waits never reaches the new version', async () => {
    const { world, palm, ui, fill, taken } = await fieldTeam();
    const id = fill({ place: 'Mill', depth: '2' });
    palm.node.host.onStatus(({ phase }) => phase === 'stopping' && ui().submit(id));
    await world.install(palm, formApp('2.0.0', { place: FIELDS.place }));
    await world.pass(1000);
    expect(await taken()).toEqual([]);
    expect(ui().draft(id)).toMatchObject({ refusal: expect.stringContaining('"depth"'), leftovers: [{ text: '2 m' }] });
  });
});

describe('the outbox and the inbox', () => {
  test('a status follows its message from a dead link to the coordinator', async () => {
    const { world, palm, link, ui, fill, tell } = await fieldTeam();
    link.isCut = true;
    const id = fill({ place: 'Mill' });
    ui().submit(id);
    expect(statuses(ui())).toEqual(['waiting']);
    await world.pass(1000);
    await palm.reboot();
    expect(statuses(ui())).toEqual(['queued']);
    link.isCut = false;
    await world.until(() => statuses(ui())[0] === 'delivered');
    await tell({ acknowledged: true }, 'r1');
    await tell({ text: 'Boat on its way' }, 'r1');
    await tell({ text: 'Dam opens at six' });
    await tell({ unrelated: true });
    ui().markRead(ui().inbox()[0].id);
    await world.run(ui().saved());
    await palm.reboot();
    expect(statuses(ui())).toEqual(['acknowledged']);
    expect(ui().inbox()).toMatchObject([
      { kind: 'notice', text: 'Dam opens at six', isRead: true },
      { kind: 'answer', text: 'Boat on its way', about: id, isRead: false },
      { kind: 'acknowledgement', about: id },
    ]);
  });

  test('a correction starts from what was sent, and names it', async () => {
    const { world, ui, fill, taken } = await fieldTeam();
    const first = fill({ place: 'Mill', seen: 'now' });
    ui().submit(first);
    await world.pass(DAY);
    const second = ui().correct(first);
    expect([ui().correct(first), inputsOf(ui().draft(second)).seen]).toEqual([second, '2030-01-01 00:00']);
    ui().submit(fill({ depth: '2' }, second));
    await world.pass(1000);
    expect((await taken())[1]).toEqual({
      form: 'flood',
      values: { place: 'Mill', depth: 2, seen: START },
      corrects: 'r1',
    });
    expect(ui().outbox()).toMatchObject([{ canCorrect: true }, { replacedBy: second }]);
    expect(() => ui().correct(first)).toThrow('Only the latest');
  });

  test('what its receiver refuses says why, and goes again as new', async () => {
    const { world, ui, fill, taken } = await fieldTeam(formApp('1.0.0', FIELDS, { config: { to: 'nobody@gateway' } }));
    const id = fill({ place: 'Mill' });
    ui().submit(id);
    await world.pass(1000);
    expect(ui().outbox()).toMatchObject([{ status: 'refused', reason: 'gateway has no agent "nobody".' }]);
    ui().submit(ui().correct(id));
    await world.pass(1000);
    expect((await taken())[1]).toEqual({ form: 'flood', values: { place: 'Mill' } });
  });

  test('old submissions are forgotten, but none that is still on its way', async () => {
    const { world, link, ui, fill } = await fieldTeam();
    const begunFirst = fill({ place: 'Last' });
    link.isCut = true;
    for (let count = 0; count < 203; count++) ui().submit(fill({ place: 'Mill' }));
    await world.pass(1000);
    expect(statuses(ui())).toEqual(Array(203).fill('queued'));
    link.isCut = false;
    await world.pass(600_000);
    ui().submit(begunFirst);
    expect([ui().outbox().length, ui().outbox()[0].summary]).toEqual([200, 'Last']);
  });
});
