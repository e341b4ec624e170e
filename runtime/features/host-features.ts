import { guestsOf } from '../node/feature.ts';
import { forms } from './forms/feature.ts';
import type { Drivers } from './io/drivers.ts';
import { io } from './io/feature.ts';
import { alone } from './mobility/requests.ts';
import { reports } from './reports/feature.ts';
import { space } from './space/feature.ts';

/* Apart from index.ts, so that `midge run`, `midge build` and `testAgent` load nothing that only a fleet needs. */

/** These need only a host, so every kind of node has them. They open in this order. */
export const hostFeatures = (drivers?: Drivers) => [space, io(drivers), reports, forms] as const;

/** What a node with one agent and no link has. */
export const soloFeatures = ({ drivers }: { readonly drivers?: Drivers }) => [alone, ...hostFeatures(drivers)] as const;

/** The features' code for inside QuickJS, by which `midge build` checks an agent. */
export const GUESTS = guestsOf(soloFeatures({}));
