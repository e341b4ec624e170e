import type { Listing } from '../../routes/devices.ts';
import { type Query, useQuery } from '../data/use-query.ts';

/** What the gateway knows of its nodes without asking them, so it costs their links nothing. */
export const useListing = (to?: string): Query<Listing> => useQuery('devices', { to }, { every: 2000 });
