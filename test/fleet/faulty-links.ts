import { PALM, PI } from '../../runtime/base/profiles.ts';
import { MailSystem, PacketLink, SerialLink } from '../support/links.ts';

/** Adds devices to a world, each with links of random kinds and faults. */
export function buildLinks(world, pick, { names = ['a', 'b'], hasMail = world.random() < 0.4 } = {}) {
  const { random } = world;
  const rough = () => ({
    delay: random() * 50,
    jitter: pick([0, 300]),
    drop: random() * 0.25,
    repeat: random() * 0.2,
    corrupt: random() * 0.1,
  });
  const mail = hasMail && new MailSystem(world, { jitter: 30_000, drop: 0.2, repeat: 0.3 });
  const links = mail ? [mail] : [];
  for (const name of names) {
    const device = world.addDevice(name, { profile: pick([PALM, PI]) });
    const kinds = pick([
      ['packets'],
      ['serial'],
      ['packets', 'serial'],
      ['packets', 'packets'],
      mail ? [] : ['packets'],
    ]);
    for (const kind of kinds) {
      const line = { baud: pick([9600, 115_200]), delay: pick([0, 300]), bitErrorRate: pick([0, 1e-4]) };
      links.push(kind === 'serial' ? new SerialLink(world, device, line) : new PacketLink(world, device, rough()));
    }
    if (mail) mail.serve(device);
  }
  return links;
}
