import { addressOf, isName, nodeOf } from '../../../runtime/acl/address.ts';
import { isObject, type ValueObject } from '../../../runtime/encoding/value.ts';
import { statusFromRow, textIn } from '../../../runtime/node/manager/status-report.ts';
import type { Member } from './member.ts';

/** Brings what the gateway knows of a device's agents up to date with a `StatusReport` from it. */
export function takeReport(member: Member, { notice, copied, agents }: ValueObject): void {
  const { fleet } = member;
  if (typeof notice === 'string') {
    const text = textIn(notice).replace(/^this node/, member.name);
    if (copied === true) member.health.noteClone();
    member.health.noteRestore(text, `${member.name} reports: ${text}`);
    member.health.keepAgentTroubles();
    for (const name of member.agents.keys()) member.noteAgent(name, undefined);
    fleet.reset.emit(member);
  }
  for (const [name, row] of Object.entries(isObject(agents) ? agents : {})) {
    const status = Array.isArray(row) ? statusFromRow(name, row) : undefined;
    if (!isOn(member, name)) {
      fleet.strayReported.emit(member, name, status);
      continue;
    }
    member.health.hearOfAgent(name, status);
    member.noteAgent(name, status);
    fleet.reported.emit(member, name);
  }
  if (notice !== undefined) fleet.changed.emit(member);
}

/** A device gives its own agents' names, and its visitors' whole addresses. */
function isOn({ name: device, fleet }: Member, agent: string): boolean {
  if (isName(agent)) return fleet.placeOf(addressOf(agent, device)) === device;
  return nodeOf(agent) !== device && fleet.placeOf(agent) === device;
}
