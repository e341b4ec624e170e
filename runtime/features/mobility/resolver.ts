import { GATEWAY, nodeOf } from '../../acl/address.ts';
import type { Parcel } from '../../acl/cbor-form.ts';
import { laneOf, type Message } from '../../acl/message.ts';
import { sendBack } from '../../host/post.ts';
import type { Endpoint, Router } from '../../router/router.ts';
import type { MigrationRecords } from './records.ts';

/** Tells the router where a message goes for an agent that is visiting this node, frozen on it, or away from it. */
export class MobilityResolver {
  constructor(
    private readonly records: MigrationRecords,
    private readonly router: Router,
  ) {
    router.addResolver('send', (address) => this.#forSent(address));
    router.addResolver('deliver', (address, message) => this.#forDelivered(address, message));
  }

  /** Whether the agent's address does not say where its mail goes. */
  isDisplaced(address: string): boolean {
    const { records } = this;
    const { frozen, away } = records;
    return (
      (frozen.size > 0 && frozen.has(address)) ||
      (away.size > 0 && away.has(address)) ||
      this.#isVisiting(address) ||
      (records.isLinked && records.link.isAbroad?.(address) === true)
    );
  }

  #isVisiting(address: string): boolean {
    const { hosted } = this.records;
    return hosted.size > 0 && hosted.has(address) && nodeOf(address) !== this.router.node;
  }

  #forSent(address: string): Endpoint | undefined {
    return this.isDisplaced(address) ? this.#send.bind(this, address) : undefined;
  }

  #send(address: string, copy: Parcel): void {
    const { frozen, mail, host, services } = this.records;
    if (this.#isVisiting(address)) host.deliver(address, copy);
    else if (!frozen.has(address)) this.router.sendOut(copy);
    else {
      const refusal = mail.refusal(address, copy, services.profile);
      if (refusal) sendBack(this.router, copy.message, address, refusal);
      else mail.add(address, 'newer', copy);
    }
  }

  #forDelivered(address: string, { receivers }: Message): Endpoint | undefined {
    const { node } = this.router;
    const isAlone = receivers.length === 1;
    if (this.isDisplaced(address)) {
      // The gateway gives a visitor a copy of its own, so one that is named among others has had the message already.
      return isAlone || nodeOf(address) === node ? this.#deliver.bind(this, address) : () => undefined;
    }
    // Only a gateway that was restored from a backup sends mail for a visitor that has gone.
    return isAlone && node !== GATEWAY && nodeOf(address) !== node ? this.#giveBack.bind(this, address) : undefined;
  }

  #deliver(address: string, copy: Parcel): void {
    const { frozen, mail, host } = this.records;
    const stage = frozen.get(address)?.stage;
    if (stage === 'departed') this.#giveBack(address, copy);
    else if (stage) mail.add(address, 'older', copy);
    else host.deliver(this.records.nameOf(address), copy);
  }

  #giveBack(agent: string, { message, bytes }: Parcel): void {
    this.records.link.tell({ step: 'mail', agent, parcel: bytes }, laneOf(message));
  }
}
