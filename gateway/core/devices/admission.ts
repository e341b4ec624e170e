import { type Hello, PROTOCOL, type Refusal } from '../../../runtime/link/greetings.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Lockdown } from '../access/lockdown.ts';
import type { AcceptorEvents } from '../sessions/acceptor.ts';
import type { Admission, AdmittedDevice, Connection, Ending } from '../sessions/connection.ts';
import type { Fleet } from './fleet.ts';
import type { Member } from './member.ts';

/** Makes a device, given by its key, belong to one gateway's sessions, and then calls `done`. */
export type TakeOver = (device: string, done: () => void) => void;

/** Decides who may connect, to this gateway or to another that shares its fleet. */
export class AdmissionControl implements AcceptorEvents {
  /** Takes a device for this gateway's own acceptor. Where gateways share the fleet, this and `catchUp` are replaced. */
  takeOver: TakeOver = (_, done) => done();
  /** Takes in all that other gateways have acknowledged. Resolves to false if this one has closed instead. */
  catchUp = async (): Promise<boolean> => true;

  constructor(
    private readonly node: Node,
    private readonly fleet: Fleet,
    private readonly lockdown: Lockdown,
  ) {}

  admit(key: Uint8Array, hello: Hello, answer: (verdict: Admission | Refusal) => void): void {
    // No answer, since any refusal would tell the device something untrue.
    if (this.lockdown.isOn) return;
    const member = hello.protocol < PROTOCOL ? 'protocol' : this.fleet.admit(key, hello);
    if (typeof member === 'string') answer(member);
    else if (member.health.refusesAsClone(hello.run)) answer('cloned');
    else {
      // A device that has just joined forgets its secret when welcomed, so its key must be on disk first.
      this.node.services.journal.afterCommit(() => {
        if (this.fleet.admit(key) !== member) return;
        const { run, services } = this.node;
        const numbering = member.channel.outbox.numbering();
        answer({ run, ticket: member.tickets.issue(), numbering, stepped: services.time.stepped });
      });
    }
  }

  /**
   * Gives an admitted device's session to the gateway that `takeOver` stands for.
   * @param done is given no member if the device has been removed, or has connected again since
   */
  claim({ device, hello, admission }: AdmittedDevice, takeOver: TakeOver, done: (member?: Member) => void): void {
    const member = this.fleet.withKey(device);
    if (!member || admission.run !== this.node.run || !member.tickets.spend(admission.ticket)) {
      done();
      return;
    }
    takeOver(device, () => {
      const isLatest = this.fleet.withKey(device) === member && member.tickets.isLatest(admission.ticket);
      if (isLatest) {
        // Before `resume`: if this boot shows a cloned device, that explains any break in the numbering.
        member.health.noteBoot(hello.run);
        member.channel.isRepaired = hello.isRepaired ?? false;
        member.channel.resume(hello.numbering);
      }
      done(isLatest ? member : undefined);
    });
  }

  connect(connection: Connection): void {
    this.claim(connection.offer, this.takeOver, (member) => {
      if (!member || connection.isOver) return connection.end('lost');
      member.connect(connection, connection.offer.hello);
      connection.begin(member.channel);
    });
  }

  onEnd(connection: Connection, cause: Ending): void {
    this.fleet.withKey(connection.offer.device)?.disconnect(connection, cause);
  }

  now(): number {
    return this.node.services.time.deadlineNow();
  }

  notice(text: string): void {
    this.node.notice(text);
  }
}
