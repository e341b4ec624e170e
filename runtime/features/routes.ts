import type { RoutesOf } from '../node/api/route.ts';
import { operatorRoutes } from '../node/commands/routes.ts';
import type { Node } from '../node/node.ts';
import type { nodeFeatures } from './index.ts';

type FeatureRoute = RoutesOf<ReturnType<typeof nodeFeatures>>;

/** What an operator can do at any node: the kernel's routes and those of its features. */
export const nodeRoutes = (node: Node) => [
  ...operatorRoutes(node),
  ...(node.features.all.flatMap((parts) => parts.routes?.() ?? []) as FeatureRoute[]),
];
