import { addressOf, addressOn, GATEWAY, GATEWAY_OPERATOR, MANAGER } from '../../../runtime/acl/address.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import { isLasting } from '../../../runtime/node/manager/status-report.ts';
import type { Node } from '../../../runtime/node/node.ts';

/* Alerts about nodes and agents that cannot speak for themselves. */

/** Raises an alert as a message from that node's manager. Past the node's quota of alerts, it lands in the inbox. */
export function alertAbout(node: Node, name: string, text: string): void {
  node.router.deliver(
    pack({
      performative: 'inform',
      sender: addressOf(MANAGER, name),
      receivers: [GATEWAY_OPERATOR],
      ontology: 'midge-alert',
      content: { text },
    }),
  );
}

/** Logs an error about the gateway itself, and raises it as an alert. */
export function alertAboutGateway(node: Node, text: string): void {
  node.notice(text, 'error');
  alertAbout(node, GATEWAY, text);
}

/** Raises an alert if an agent has begun to fail, or can no longer run. */
export function alertIfWorse(node: Node, place: string, before: AgentStatus | undefined, now: AgentStatus): void {
  const agent = now.name.includes('@') ? `${now.name}, on ${place},` : addressOn(place, now.name);
  if (now.problem && !before?.problem) alertAbout(node, place, `${agent} is not running: ${now.problem}`);
  else if (now.failing && !before?.failing) alertAbout(node, place, `${agent} keeps failing: ${now.failing}`);
}

/** Raises alerts about the gateway's own troubles and agents, which no status report tells it of. */
export function watchGateway(node: Node): void {
  node.troubles.changed.on((begun) => begun && alertAbout(node, GATEWAY, `${GATEWAY}: ${begun}`));
  const troubled = new Map(node.host.list().flatMap((status) => (status.failing ? [[status.name, status]] : [])));
  node.host.onStatus((status) => {
    if (!isLasting(status)) return;
    const before = troubled.get(status.name);
    const isTroubled = status.phase !== 'concluded' && (status.problem || status.failing);
    if (isTroubled) {
      troubled.set(status.name, status);
      alertIfWorse(node, GATEWAY, before, status);
    } else troubled.delete(status.name);
  });
}
