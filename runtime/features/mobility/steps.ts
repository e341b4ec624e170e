import * as v from 'valibot';
import { addressOf, isName, MANAGER, nameOf, nodeOf } from '../../acl/address.ts';
import { type Parcel, pack } from '../../acl/cbor-form.ts';
import { type Message, PRIORITIES } from '../../acl/message.ts';
import type { Failure } from '../../acl/replies.ts';
import { LIMIT_FIELDS } from '../../bundle/travel-limits.ts';
import type { Value } from '../../encoding/value.ts';
import { MoveTimeout } from './limits.ts';
import { AgentSnapshot, Bytes, Label } from './snapshot.ts';

/* The messages between a node and its gateway about a move. docs/protocol.md gives their order. */

export const TRAVEL = 'travel';

/** Steps go in the bulk lane, which keeps them in order. Only returned mail, flushes and `disposed` use other lanes. */
export const STEP_LANE = PRIORITIES.indexOf('bulk');
export const SIDE_LANES: readonly number[] = [0, 1];

/** Why an agent is on the move. The last three create it. */
const CAUSES = ['move', 'recall', 'expiry', 'end', 'clone', 'spawn', 'post'] as const;
export type Cause = (typeof CAUSES)[number];

export const isBirth = (cause: Cause): boolean => cause === 'clone' || cause === 'spawn' || cause === 'post';

const name = v.pipe(v.string(), v.check(isName));
const address = v.pipe(
  v.string(),
  v.check((text) => text.includes('@') && isName(nameOf(text)) && isName(nodeOf(text))),
);
const number = v.pipe(v.number(), v.safeInteger());
const step = <Kind extends string, Entries extends v.ObjectEntries>(kind: Kind, entries: Entries) =>
  v.object({ step: v.literal(kind), agent: address, ...entries });

/** An agent that a node has, or has frozen, in its answer to a `census`. */
const Sighting = v.object({
  agent: address,
  label: Label,
  stage: v.picklist(['alive', 'frozen', 'offered']),
  passport: v.optional(v.object({ expiresAt: v.pipe(v.number(), v.finite()), isCopy: v.boolean() })),
});

export type Sighting = v.InferOutput<typeof Sighting>;

/** A step from a node. The gateway does not trust devices, so it checks every field. */
export const NodeStep = v.variant('step', [
  step('depart', {
    /** Null if it is to end. */
    to: v.nullable(name),
    cause: v.picklist(CAUSES),
    timeout: MoveTimeout,
    luggage: AgentSnapshot,
    parent: v.optional(address),
    limits: v.optional(v.object(LIMIT_FIELDS)),
    /** The lanes in which this node has messages that the gateway has not acknowledged. */
    busy: v.array(number),
    /** For each lane, how far this node had got in the gateway's messages. */
    taken: v.array(number),
  }),
  step('mail', { parcel: Bytes }),
  step('flushed', { epoch: number, mark: v.string() }),
  step('lack', { epoch: number }),
  step('code', { epoch: number, packed: Bytes }),
  step('ready', { epoch: number, busy: v.array(number) }),
  step('refuse', { epoch: number, code: v.string(), message: v.string() }),
  step('disposed', { tag: v.string() }),
  step('census', { epoch: number, sightings: v.array(Sighting), away: v.array(address) }),
]);

export type NodeStep = v.InferOutput<typeof NodeStep>;
export type Departure = Extract<NodeStep, { step: 'depart' }>;

/** What a node must know of an agent that is on a journey. */
export type MigrationMetadata = {
  readonly expiresAt: number;
  /** It was cloned, spawned or posted, so at its expiry it ends. Any other goes home. */
  readonly isCopy: boolean;
  /** It has expired and could not go home. It stays stopped, and tries again at `expiresAt`. */
  readonly isOverdue?: boolean;
};

export type Entry = {
  readonly from: string;
  readonly to: string | null;
  readonly cause: Cause;
  /** Null once its journey is over. */
  readonly passport: MigrationMetadata | null;
  /** Set if the move has failed, and the agent goes on where it was. */
  readonly failure?: Failure;
  /** An order for it follows, so it must not move on yet. */
  readonly lingers?: true;
};

export type GatewayStep = { readonly agent: string } & (
  | { readonly step: 'offer'; readonly epoch: number; readonly cause: Cause; readonly luggage: AgentSnapshot }
  | { readonly step: 'flush' | 'census'; readonly epoch: number; readonly mark: string }
  | { readonly step: 'fetch'; readonly epoch: number }
  | { readonly step: 'code'; readonly epoch: number; readonly packed: Uint8Array }
  | { readonly step: 'turn-back'; readonly epoch: number }
  | { readonly step: 'enter'; readonly entry: Entry }
  | { readonly step: 'drop'; readonly hasEnded?: true }
);

export function stepParcel(content: NodeStep | GatewayStep, from: string, to: string, lane: number): Parcel {
  return pack({
    performative: 'inform',
    sender: addressOf(MANAGER, from),
    receivers: [addressOf(MANAGER, to)],
    ontology: TRAVEL,
    content: content as Value,
    priority: PRIORITIES[lane],
  });
}

export const isStep = ({ ontology, sender }: Message): boolean => ontology === TRAVEL && nameOf(sender) === MANAGER;
