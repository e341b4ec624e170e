import { expect, test } from 'vitest';
import { GROUPS } from '../../runtime/link/topics.ts';
import { groupsOf, TopicAssignment } from './topic-assignment.ts';

const THREE = ['north', 'south', 'east'];

test('each group has one gateway, and each gateway a fair share', () => {
  const assignment = THREE.map((id) => groupsOf(id, THREE));
  expect(assignment.flat().sort()).toEqual(GROUPS);
  for (const { length } of assignment) expect(length).toBeGreaterThan(GROUPS.length / 4);
});

test('when a gateway goes, only its groups move', () => {
  const left = THREE.slice(1);
  for (const id of left) expect(groupsOf(id, left)).toEqual(expect.arrayContaining(groupsOf(id, THREE)));
  expect(groupsOf('north', left)).toEqual([]);
});

test.each([
  ['has lost the broker', { connected: 0 }, []],
  [
    'was given another broker',
    { brokers: 'mqtt://typo' },
    [expect.stringContaining("not the lead's, which is mqtt://a")],
  ],
])('a gateway that %s leaves all its groups to the others', (_, difference, expectedNotices) => {
  const leases = [
    { id: 'north', brokers: 'mqtt://a', connected: 1 },
    { id: 'south', brokers: 'mqtt://a', connected: 1, ...difference },
  ];
  const [served, notices] = [{}, []];
  for (const { id } of leases) {
    const assignment = new TopicAssignment(id, (text) => notices.push(text));
    assignment.brokers.push({ serve: (groups) => Object.assign(served, { [id]: groups }) });
    for (const _beat of [1, 2]) assignment.review(leases);
  }
  expect([served, notices]).toEqual([{ north: GROUPS, south: [] }, expectedNotices]);
});
