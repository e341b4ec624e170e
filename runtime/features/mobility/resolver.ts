import { GATEWAY, nodeOf } from '../../acl/address.ts';
import type { Parcel } from '../../acl/cbor-form.ts';
import { laneOf } from '../../acl/message.ts';
import { sendBack } from '../../host/post.ts';
import type { Router } from '../../router/router.ts';
import type { MigrationRecords } from './records.ts';

/** Tells the router where a message goes for an agent that is visiting this node, frozen on it, or away from it. */
export function addResolvers(router: Router, records: MigrationRecords): void {
  const { frozen, mail, host, services } = records;
  const { node } = router;

  function send(address: string, copy: Parcel): void {
    if (records.isVisiting(address)) host.deliver(address, copy);
    else if (!frozen.has(address)) router.sendOut(copy);
    else {
      const refusal = mail.refusal(address, copy, services.profile);
      if (refusal) sendBack(router, copy.message, address, refusal);
      else mail.add(address, 'newer', copy);
    }
  }

  function deliver(address: string, copy: Parcel): void {
    const stage = frozen.get(address)?.stage;
    if (stage === 'departed') giveBack(address, copy);
    else if (stage) mail.add(address, 'older', copy);
    else host.deliver(records.nameOf(address), copy);
  }

  function giveBack(agent: string, { message, bytes }: Parcel): void {
    records.link.tell({ step: 'mail', agent, parcel: bytes }, laneOf(message));
  }

  // `bind`, since a closure over `address` would be paid for on every call, and most answer nothing.
  router.addResolver('send', (address) => (records.isDisplaced(address) ? send.bind(undefined, address) : undefined));
  router.addResolver('deliver', (address, { receivers }) => {
    const isAlone = receivers.length === 1;
    if (records.isDisplaced(address)) {
      // The gateway gives a visitor a copy of its own, so one that is named among others has had the message already.
      return isAlone || nodeOf(address) === node ? deliver.bind(undefined, address) : () => undefined;
    }
    // Only a gateway that was restored from a backup sends mail for a visitor that has gone.
    return isAlone && node !== GATEWAY && nodeOf(address) !== node ? giveBack.bind(undefined, address) : undefined;
  });
}
