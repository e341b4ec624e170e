import { GATEWAY } from '../../acl/address.ts';
import { MidgeError } from '../../base/errors.ts';
import { withoutUndefined } from '../../encoding/value.ts';
import type { Host } from '../../host/host.ts';
import { route } from '../../node/api/route.ts';
import type { Feature } from '../../node/feature.ts';
import { ioCalls } from './calls.ts';
import type { Drivers, PointStatus } from './drivers.ts';
import { checkDrivers } from './grants.ts';
import { ioGuest } from './guest.ts';
import { announceInputs } from './input-events.ts';
import { Outputs } from './outputs.ts';

/** `ctx.io` and the `inputs` handlers. On a node with no drivers, it refuses the agents that need some. */
export const io = (drivers?: Drivers): Feature<{ readonly host: Host }, Io> => ({
  name: 'io',
  guest: ioGuest,
  open: ({ host }) => new Io(host, drivers),
});

export class Io {
  readonly orders = { io: () => this.points() };
  readonly #outputs: Outputs;

  constructor(
    private readonly host: Host,
    private readonly drivers: Drivers | undefined,
  ) {
    const { components, events } = host;
    this.#outputs = new Outputs(components, drivers);
    if (drivers) announceInputs(drivers, events);
    events.admitting.on((manifest) => checkDrivers(drivers, manifest));
    // No turn can run until the disk works again, so nothing else would turn an output off.
    host.services.journal.troubleChanged.on((trouble) => {
      if (trouble) this.releaseOutputs('the disk takes no writes, so no agent can act');
    });
    host.extend({ calls: ioCalls(components, drivers, this.#outputs) });
  }

  routes() {
    return [
      /** Lists a device's inputs and outputs, on its own API. A gateway has none. */
      route('GET', '/v1/io', 'read', {}, () => {
        if (this.host.services.node !== GATEWAY) return this.points();
        throw new MidgeError('bad-input', 'a gateway has no inputs or outputs. Name a device, as in `midge io pi-1`.');
      }),
    ];
  }

  /** Puts every output at its safe value, until its agent writes it again. */
  releaseOutputs(reason: string): void {
    this.#outputs.releaseAll(reason);
  }

  /** The node's inputs, outputs and calls, as they are now. */
  points(): PointStatus[] {
    const points = this.drivers?.describe() ?? [];
    return points.map((point) => withoutUndefined({ ...point, writer: this.#outputs.writerOf(point.name)?.name }));
  }
}
