import { createRequire } from 'node:module';
import { dirname } from 'node:path';

/** Where Midge is installed, whether this runs from the sources or from `dist`. */
export const PACKAGE_ROOT = dirname(createRequire(import.meta.url).resolve('midge-agents/package.json'));
