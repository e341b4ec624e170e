/** The level of what a bundle may use. It rises whenever a release adds to that, so that an older node refuses the bundle. */
export const LATEST_RUNTIME = 2;

/**
 * The oldest runtime that this code appears to need, so that a bundle which uses nothing new suits older nodes too.
 * A computed name escapes it, and then fails its turn on an older node. It has no effect on what a node provides.
 */
export const runtimeNeededBy = (code: string): number => (/[.{,]\s*localTime\b|\bio\.unit\(/.test(code) ? 2 : 1);
