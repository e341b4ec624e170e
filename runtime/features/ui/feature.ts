import type { Feature } from '../../node/feature.ts';
import type { Node } from '../../node/node.ts';
import { Ui } from './ui.ts';

/**
 * A device's drafts, outbox and inbox. It runs with or without a screen, since news of a form can come at any time.
 * @param zone in which the user types and reads times. The default is the computer's own.
 */
export const ui = (zone?: string): Feature<Node, Ui> => ({ name: 'ui', open: (node) => new Ui(node, zone).restore() });
