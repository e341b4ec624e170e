import type { Question } from '../acl/replies.ts';
import { BYTES, RECORD, TEXT } from '../store/codec.ts';
import { defineTable } from '../store/table.ts';
import type { Deployment } from './deployment.ts';
import type { StoredTimer } from './timers.ts';

/* The host's tables that several of its files use. Each key begins with an agent's name. */

export const AGENTS = defineTable<Deployment>('agent', { keptTwice: true });
export const STATES = defineTable('state', { codec: BYTES, lostRow: 'the state of {owner}' });
export const TIMERS = defineTable<readonly StoredTimer[]>('timers', { lostRow: 'the timers of {owner}' });
export const MAIL = defineTable('mail', { codec: BYTES, lostRow: 'a message that waited for {owner}' });
/** Who is waiting for each open task. */
export const TASKS = defineTable<Question>('task', { codec: RECORD, lostRow: 'an open request to {owner}' });
export const CONTACTS = {
  writers: defineTable('writers', { codec: TEXT }),
  awaited: defineTable('awaited', { codec: TEXT }),
};
