import * as v from 'valibot';
import { encodeCbor } from '../../runtime/encoding/cbor.ts';
import { fromJson } from '../../runtime/encoding/json.ts';
import { type Route, route } from '../../runtime/node/api.ts';
import type { Node } from '../../runtime/node/node.ts';
import { systemClock } from '../../runtime/platform/node/system.ts';
import { Board } from './board.ts';
import type { Config } from './config.ts';
import { IoNotifier } from './notifier.ts';
import { LIVE_MARK } from './remembered.ts';

/** A device's inputs and outputs over one run of its daemon. */
export class DeviceIo {
  readonly board: Board;
  readonly #herald = new IoNotifier();
  #node: Node | undefined;

  /** Outputs take their safe values here, before anything else can go wrong. */
  static async open(config: Config): Promise<DeviceIo> {
    const io = new DeviceIo(config);
    await io.board.open();
    return io;
  }

  private constructor(config: Config) {
    this.board = new Board(config, systemClock, this.#herald);
  }

  async attach(node: Node): Promise<void> {
    const { journal } = node.services;
    const outputs = this.board.names('write');
    this.#node = node;
    this.#herald.attach(node);
    if (outputs.length === 0) return;
    if (!(await journal.get(LIVE_MARK))) return journal.put(LIVE_MARK, encodeCbor(true));
    const text = `${node.services.node} has started after a crash or a power cut. Its outputs were forced to their safe values: ${outputs.join(', ')}.`;
    this.#herald.alert(text, 'high');
  }

  /** For the device's own API. */
  routes(): Route[] {
    const fields = { name: v.string(), value: v.optional(v.unknown()), problem: v.optional(v.string()) };
    return [
      route('POST', '/v1/io', 'admin', fields, ({ name, value, problem }) => {
        this.board.simulate(name, { value: value === undefined ? value : fromJson(value, 'the value'), problem });
        return this.board.describe().find((point) => point.name === name);
      }),
    ];
  }

  /** Comes before the agents stop and the links close, so that neither can hold it up. */
  async shutDown(): Promise<void> {
    for (const problem of await this.board.shutDown('the device is shutting down'))
      this.#herald.alert(problem, 'critical');
    this.#node?.services.journal.delete(LIVE_MARK);
  }

  async close(): Promise<void> {
    for (const problem of await this.board.close()) this.#herald.notice(problem, 'warn');
  }
}
