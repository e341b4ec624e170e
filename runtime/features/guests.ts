import { formsGuest } from './forms/guest.ts';
import { ioGuest } from './io/guest.ts';
import { mobilityGuest } from './mobility/guest.ts';
import { reportsGuest } from './reports/guest.ts';
import { spaceGuest } from './space/guest.ts';

export const GUESTS = [mobilityGuest, spaceGuest, ioGuest, reportsGuest, formsGuest];
