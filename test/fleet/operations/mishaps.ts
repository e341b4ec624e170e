import { RESTORE_MARK } from '../../../gateway/features/backup/restoration.ts';
import { SPARE } from '../../../runtime/platform/node/lmdb/spare-rows.ts';
import { isVital, LOSSES } from '../../../runtime/store/damage.ts';
import { PAST_ALL_KEYS } from '../../../runtime/store/store.ts';

const STEPS = [-86_400_000, -120_000, -7000, 7000, 120_000, 86_400_000];

/** Each does harm now, and notes it for the witness. `boot` starts a box that is off. */
export function mishapsOf({ world, witness, links, pick, boot }) {
  const { random, clock, gateway, devices } = world;
  const anyBox = () => pick([gateway, ...devices]);
  const note = (kind, box, lasts = 0, more = {}) =>
    witness.mishaps.push({ kind, box, from: world.now, to: world.now + lasts, ...more });

  /** Cuts the power, and lets `meddle` at the disk before it comes back. */
  async function whileOff(box, meddle = () => undefined) {
    if (!box.up) return;
    const lasts = random() * 15_000;
    note('crash', box, lasts);
    box.crash();
    await meddle(box === gateway ? 'gateway' : 'device');
    clock.after(lasts, () => boot(box));
  }

  const write = async ({ disk }, partition, writes) => disk.commit(partition, await disk.claim(partition), writes);

  /** Leaves a disk as the store's repair would. */
  async function lose(box, partition, keys, losses) {
    const writes = [...keys.map((key) => [key, undefined]), LOSSES.write(losses)];
    await write(box, partition, writes);
    note('damage', box, 0, { keys });
  }
  const keysOn = async (box, partition) => (await box.disk.range(partition, '', '', 1e9)).map(([key]) => key);

  return {
    crash: () => whileOff(anyBox()),
    cut() {
      const link = pick(links);
      link.isCut = true;
      clock.after(random() * 40_000, () => Object.assign(link, { isCut: false }));
    },
    fillDisk() {
      const [box, lasts] = [anyBox(), pick([3000, 20_000, 90_000])];
      if (box.isDiskFull) return;
      note('full disk', box, lasts + 2000);
      box.isDiskFull = true;
      clock.after(lasts, () => Object.assign(box, { isDiskFull: false }));
    },
    stepClock() {
      const box = pick([gateway, anyBox()]);
      note('clock step', box);
      box.clockError += pick(STEPS);
    },
    damageRow(box = anyBox()) {
      return whileOff(box, async (partition) => {
        const keys = await keysOn(box, partition);
        const kinds = new Set(keys.filter((key) => !isVital(key)).map((key) => key.split('/')[0]));
        const kind = pick([...kinds]);
        const key = pick(keys.filter((each) => each.startsWith(`${kind}/`)));
        if (key && !keys.includes(LOSSES.key)) await lose(box, partition, [key], [key]);
      });
    },
    ruinStore(box = pick(devices)) {
      return whileOff(box, async (partition) => {
        const keys = (await keysOn(box, partition)).filter((key) => !SPARE.keys.includes(key));
        await lose(box, partition, keys, [['', PAST_ALL_KEYS]]);
        note('ruin', box);
      });
    },
    async restore(box = anyBox()) {
      const [backup, from] = [await box.backup(), world.now];
      const putBack = async (partition) => {
        box.disk = backup;
        if (box === gateway) await write(box, partition, [RESTORE_MARK.write({ isConfirmed: random() < 0.5 })]);
        witness.mishaps.push({ kind: 'restore', box, from, to: world.now });
      };
      clock.after(random() * 40_000, () => whileOff(box, putBack));
    },
  };
}
