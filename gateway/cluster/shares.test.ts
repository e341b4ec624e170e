import { expect, test } from 'vitest';
import { GROUPS } from '../../runtime/link/topics.ts';
import { groupsOf, Shares } from './shares.ts';

const THREE = ['north', 'south', 'east'];

test('each group has one gateway, and each gateway a fair share', () => {
  const shares = THREE.map((id) => groupsOf(id, THREE));
  expect(shares.flat().sort()).toEqual(GROUPS);
  for (const { length } of shares) expect(length).toBeGreaterThan(GROUPS.length / 4);
});

test('when a gateway goes, only its groups move', () => {
  const left = THREE.slice(1);
  for (const id of left) expect(groupsOf(id, left)).toEqual(expect.arrayContaining(groupsOf(id, THREE)));
  expect(groupsOf('north', left)).toEqual([]);
});

test('a gateway that has lost the broker leaves all its groups to one that has not', () => {
  const leases = [
    { id: 'north', brokers: 0 },
    { id: 'south', brokers: 1 },
  ];
  const served = {};
  for (const { id } of leases) {
    const shares = new Shares(id);
    shares.brokers.push({ serve: (groups) => Object.assign(served, { [id]: groups }) });
    shares.review(leases);
  }
  expect(served).toEqual({ north: [], south: GROUPS });
});
