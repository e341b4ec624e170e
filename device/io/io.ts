import * as v from 'valibot';
import { fromJson } from '../../runtime/encoding/json.ts';
import { route } from '../../runtime/node/api/route.ts';
import type { Node } from '../../runtime/node/node.ts';
import { systemClock } from '../../runtime/platform/node/system.ts';
import { Board } from './board.ts';
import type { Config } from './config.ts';
import { IoNotifier } from './notifier.ts';
import { OUTPUTS_LIVE } from './remembered.ts';

/** A device's inputs and outputs over one run of its daemon. */
export class DeviceIo {
  readonly board: Board;
  readonly #notifier = new IoNotifier();
  #node: Node | undefined;

  /** Outputs take their safe values here, before anything else can go wrong. */
  static async open(config: Config): Promise<DeviceIo> {
    const io = new DeviceIo(config);
    await io.board.open();
    return io;
  }

  private constructor(config: Config) {
    this.board = new Board(config, systemClock, this.#notifier);
  }

  async attach(node: Node): Promise<void> {
    const { journal } = node.services;
    const outputs = this.board.names('write');
    this.#node = node;
    this.#notifier.attach(node);
    if (outputs.length === 0) return;
    if (!(await OUTPUTS_LIVE.get(journal))) return OUTPUTS_LIVE.put(journal, true);
    const text = `${node.services.node} has started after a crash or a power cut. Its outputs were forced to their safe values: ${outputs.join(', ')}.`;
    this.#notifier.alert(text, 'high');
  }

  /** For the device's own API. */
  routes() {
    const fields = { name: v.string(), value: v.optional(v.unknown()), problem: v.optional(v.string()) };
    return [
      route('POST', '/v1/io', 'admin', fields, ({ name, value, problem }) => {
        this.board.simulate(name, { value: value === undefined ? value : fromJson(value, 'the value'), problem });
        return this.board.describe().find((point) => point.name === name);
      }),
    ];
  }

  /** Call it before the agents stop and the links close, so that neither can hold it up. */
  async shutDown(): Promise<void> {
    for (const problem of await this.board.shutDown('the device is shutting down'))
      this.#notifier.alert(problem, 'critical');
    if (this.#node) OUTPUTS_LIVE.delete(this.#node.services.journal);
  }

  async close(): Promise<void> {
    for (const problem of await this.board.close()) this.#notifier.notice(problem, 'warn');
  }
}
