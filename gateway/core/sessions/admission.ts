import { type Hello, PROTOCOL, type Refusal } from '../../../runtime/link/greetings.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Owners } from '../../features/cluster/owners.ts';
import type { Fleet } from '../devices/fleet.ts';
import type { Member } from '../devices/member.ts';
import type { Reception } from './acceptor.ts';
import type { Admission, Caller, Connection, Ending } from './connection.ts';

/** Decides who may connect, for this gateway's own switchboard and for those of its branches. */
export class AdmissionControl implements Reception {
  constructor(
    private readonly node: Node,
    private readonly fleet: Fleet,
    private readonly handOver: Owners['handOver'],
    /** While it is not, no hello is answered: any refusal would tell a device something untrue. */
    private readonly isOpen: () => boolean,
  ) {}

  admit(key: Uint8Array, hello: Hello, answer: (verdict: Admission | Refusal) => void): void {
    if (!this.isOpen()) return;
    const member = hello.protocol < PROTOCOL ? 'protocol' : this.fleet.admit(key, hello);
    if (typeof member === 'string') answer(member);
    else if (member.health.keepsOut(hello.run)) answer('cloned');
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
   * Makes a caller's device a branch's, or with no branch this gateway's own.
   * @param done is given no member if the device has been removed, or has called again since
   */
  seat({ device, hello, admission }: Caller, branch: string | undefined, done: (member?: Member) => void): void {
    const member = this.fleet.withKey(device);
    if (!member || admission.run !== this.node.run || !member.tickets.spend(admission.ticket)) {
      done();
      return;
    }
    this.handOver(device, branch, () => {
      const isLatest = this.fleet.withKey(device) === member && member.tickets.isLatest(admission.ticket);
      if (isLatest) {
        // First, since a copy explains any break in the numbering.
        member.health.noteBoot(hello.run);
        member.channel.isRepaired = hello.isRepaired ?? false;
        member.channel.resume(hello.numbering);
      }
      done(isLatest ? member : undefined);
    });
  }

  connect(call: Connection): void {
    this.seat(call.offer, undefined, (member) => {
      if (!member || call.isOver) return call.end('lost');
      member.connect(call, call.offer.hello);
      call.begin(member.channel);
    });
  }

  onEnd(call: Connection, cause: Ending): void {
    this.fleet.withKey(call.offer.device)?.disconnect(call, cause);
  }

  now(): number {
    return this.node.services.time.deadlineNow();
  }

  onClockStep(listener: () => void): void {
    this.node.services.time.onStep(listener);
  }

  notice(text: string): void {
    this.node.notice(text);
  }
}
