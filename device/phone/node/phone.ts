import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import { MidgeError, messageOf } from '../../../runtime/errors.ts';
import type { Refusal } from '../../../runtime/link/greetings.ts';
import type { JoinToken } from '../../../runtime/link/join-token.ts';
import { SOCKET_NAME } from '../../../runtime/link/socket-path.ts';
import { oneAtATime } from '../../../runtime/one-at-a-time.ts';
import { PHONE } from '../../../runtime/profiles.ts';
import type { DeviceView, Ui } from '../../../runtime/ui/ui.ts';
import { Device } from '../../device.ts';
import { type BrowserMachine, openBrowserMachine } from './machine.ts';
import { SocketTransport } from './socket-transport.ts';

export interface PhoneView extends DeviceView {
  /** It has joined, now or at some time before, so there is something to use. */
  readonly hasJoined: boolean;
  /** Why the gateway turned it away when it last called. */
  readonly refusal: Refusal | undefined;
  /** Fingerprints of the keys that it has pinned. */
  readonly gateway: string;
  readonly root: string;
  readonly apps: readonly string[];
}

/** The device in a phone's Worker, as its page calls it. */
export class Phone {
  #machine!: BrowserMachine;
  #device: Device | undefined;
  #transport: SocketTransport | undefined;
  #onChange!: () => void;
  readonly #inTurn = oneAtATime();

  /** The newest tab takes the node, since an older one may be frozen out of sight. The store shuts the old one out. */
  async start(onChange: () => void, onDisplaced: () => void): Promise<void> {
    await new Promise<void>((granted) => {
      const hold = (): Promise<never> => new Promise(() => granted());
      navigator.locks.request('midge node', { steal: true }, hold).catch(() => {
        onDisplaced();
        self.close();
      });
    });
    this.#onChange = onChange;
    this.#machine = await openBrowserMachine();
    await this.#open();
  }

  get ui(): Ui {
    if (!this.#device) throw new MidgeError('not-found', 'This phone has not joined a gateway.');
    return this.#device.ui;
  }

  /** Nothing, until it has been given a join token. */
  view(): PhoneView | undefined {
    if (!this.#device) return undefined;
    const { ui, node, refusal, enrolment } = this.#device;
    const apps = node.host.list().map(({ name, version }) => `${name} ${version}`);
    return {
      ...ui.device(),
      hasJoined: enrolment.isEnrolled || apps.length > 0,
      refusal,
      gateway: fingerprintOf(enrolment.gatewayKey),
      root: fingerprintOf(enrolment.rootKey),
      apps,
    };
  }

  /** If the token will not do, the phone goes on as it was. Two at once would each make a key and open the store. */
  join(token: JoinToken, name?: string): Promise<void> {
    return this.#inTurn(async () => {
      await this.#device?.close();
      await this.#open(token, name).catch(async (error) => {
        await this.#open();
        throw error;
      });
    });
  }

  wake(): void {
    this.#transport?.check();
  }

  /** The page must be loaded afresh after this. */
  async erase(): Promise<void> {
    await this.#device?.close().catch((error) => console.warn(messageOf(error)));
    await this.#machine.store.erase();
  }

  async #open(token?: JoinToken, name?: string): Promise<void> {
    const machine = this.#machine;
    if (!token && !(await Device.hasIdentity(machine.store))) return;
    const address = new URL(SOCKET_NAME, location.href).href.replace(/^http/, 'ws');
    const transport = new SocketTransport(() => new WebSocket(address), machine.clock);
    const device = await Device.open(machine, {
      profile: PHONE,
      token,
      name,
      openLinks: async () => ({ transports: [transport] }),
      onLog: ({ level, agent, text }) => console[level](`${agent}: ${text}`),
      onRejected: () => this.#onChange(),
    });
    device.ui.onChange(() => this.#onChange());
    await device.start();
    [this.#device, this.#transport] = [device, transport];
    this.#onChange();
  }
}
