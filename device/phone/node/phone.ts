import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { oneAtATime } from '../../../runtime/base/one-at-a-time.ts';
import { PHONE } from '../../../runtime/base/profiles.ts';
import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import { readReportFile, writeReportFile } from '../../../runtime/features/reports/report-file.ts';
import type { DeviceView, Ui } from '../../../runtime/features/ui/ui.ts';
import { inviteIdOf, type JoinToken } from '../../../runtime/link/join-token.ts';
import { WANTED_GATEWAY } from '../../../runtime/link/socket-address.ts';
import { SOCKET_NAME } from '../../../runtime/link/socket-path.ts';
import { type BrowserMachine, openBrowserMachine } from '../../../runtime/platform/browser/machine.ts';
import { SocketTransport } from '../../../runtime/platform/browser/socket-transport.ts';
import { Device } from '../../device.ts';
import { undeliveredReports } from './undelivered.ts';

export interface PhoneView extends DeviceView {
  /** It has joined, now or at some time before, so there is something to use. */
  readonly hasJoined: boolean;
  /** The id of the join code that it was last given in this run. A refusal applies to that code alone. */
  readonly invite: string | undefined;
  /** A gateway answers at the app's address, and is not the one that the phone wants. */
  readonly meetsAnotherGateway: boolean;
  /** Fingerprints of the keys that it has pinned. */
  readonly gateway: string;
  readonly root: string;
  readonly apps: readonly string[];
}

export interface ReportFile {
  readonly count: number;
  readonly text: string;
}

/** The device in a phone's Worker, as its page calls it. */
export class Phone {
  #machine!: BrowserMachine;
  #device: Device | undefined;
  #transport: SocketTransport | undefined;
  #invite: string | undefined;
  #meetsAnotherGateway = false;
  #onChange!: () => void;
  readonly #oneAtATime = oneAtATime();

  /** The newest tab takes over the node, since an older one may be frozen. The store refuses the old tab's writes. */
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
    return this.#opened().ui;
  }

  /** Undefined until the phone has been given a join token. */
  view(): PhoneView | undefined {
    if (!this.#device) return undefined;
    const { ui, node, enrolment } = this.#device;
    const apps = node.host.list().map(({ name, version }) => `${name} ${version}`);
    return {
      ...ui.device(),
      hasJoined: enrolment.isEnrolled || apps.length > 0,
      invite: this.#invite,
      meetsAnotherGateway: this.#meetsAnotherGateway,
      gateway: fingerprintOf(enrolment.gatewayKey),
      root: fingerprintOf(enrolment.rootKey),
      apps,
    };
  }

  /** If the token is refused, the phone goes on as before. Joins take turns, or each would make a key and open the store. */
  join(token: JoinToken, name?: string): Promise<void> {
    return this.#oneAtATime(async () => {
      await this.#device?.close();
      await this.#open(token, name).catch(async (error) => {
        await this.#open();
        throw error;
      });
    });
  }

  /** The reports that have not been delivered. They stay in the outbox. */
  reportFile(): ReportFile {
    const reports = undeliveredReports(this.#opened().channel.outbox);
    return { count: reports.length, text: writeReportFile(reports) };
  }

  /** @returns how many were new to this phone, once they are on its disk */
  async sendReportFile(text: string): Promise<number> {
    const added = this.ui.adopt(readReportFile(text));
    await this.ui.saved();
    return added;
  }

  wake(): void {
    this.#transport?.check();
  }

  /** The page must be loaded afresh after this. */
  async erase(): Promise<void> {
    await this.#device?.close().catch((error) => console.warn(messageOf(error)));
    await this.#machine.store.erase();
  }

  #opened(): Device {
    if (!this.#device) throw new MidgeError('not-found', 'This phone has not joined a gateway.');
    return this.#device;
  }

  #noteAnswer(isAnotherGateway: boolean): void {
    if (isAnotherGateway === this.#meetsAnotherGateway) return;
    this.#meetsAnotherGateway = isAnotherGateway;
    this.#onChange();
  }

  #newTransport(gatewayKey: Uint8Array): SocketTransport {
    this.#transport = new SocketTransport(
      () => new WebSocket(socketAddressOf(gatewayKey)),
      this.#machine.clock,
      (isAnotherGateway) => this.#noteAnswer(isAnotherGateway),
    );
    return this.#transport;
  }

  async #open(token?: JoinToken, name?: string): Promise<void> {
    const machine = this.#machine;
    if (!token && !(await Device.hasIdentity(machine.store))) return;
    const device = await Device.open(machine, {
      profile: PHONE,
      token,
      name,
      openLinks: async ({ gatewayKey }) => ({ transports: [this.#newTransport(gatewayKey)] }),
      onLog: ({ level, agent, text }) => console[level](`${agent}: ${text}`),
      onRejected: () => this.#onChange(),
    });
    device.ui.onChange(() => this.#onChange());
    if (token) device.ui.setRefusal(undefined);
    this.#meetsAnotherGateway = false;
    await device.start();
    if (token) this.#invite = inviteIdOf(token.secret);
    this.#device = device;
    this.#onChange();
  }
}

const socketAddressOf = (gatewayKey: Uint8Array): string =>
  new URL(`${SOCKET_NAME}?${WANTED_GATEWAY}=${fingerprintOf(gatewayKey)}`, location.href).href.replace(/^http/, 'ws');
