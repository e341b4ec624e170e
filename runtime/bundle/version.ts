/** Semantic Versioning 2.0.0, without build metadata: two versions that differ must have an order. */
const NUMBER = '(?:0|[1-9]\\d{0,14})';
const LABEL = `(?:${NUMBER}|\\d*[A-Za-z-][0-9A-Za-z-]*)`;
const VERSION = new RegExp(`^(${NUMBER}(?:\\.${NUMBER}){2})(?:-(${LABEL}(?:\\.${LABEL})*))?$`);

export function isVersion(text: unknown): text is string {
  return typeof text === 'string' && text.length <= 64 && VERSION.test(text);
}

/** Negative if `a` is older than `b`, zero if they are the same, positive if it is newer. */
export function compareVersions(a: string, b: string): number {
  const [, releaseA = '', previewA] = VERSION.exec(a) ?? [];
  const [, releaseB = '', previewB] = VERSION.exec(b) ?? [];
  const byRelease = compareDotted(releaseA, releaseB);
  if (byRelease !== 0) return byRelease;
  if (previewA === undefined || previewB === undefined) return Number(!previewA) - Number(!previewB);
  return compareDotted(previewA, previewB);
}

function compareDotted(a: string, b: string): number {
  const [partsA, partsB] = [a.split('.'), b.split('.')];
  for (const [index, partA] of partsA.entries()) {
    const partB = partsB[index];
    if (partB === undefined || partA === partB) continue;
    const [isNumberA, isNumberB] = [/^\d+$/.test(partA), /^\d+$/.test(partB)];
    if (isNumberA && isNumberB) return Number(partA) - Number(partB);
    if (isNumberA !== isNumberB) return isNumberA ? -1 : 1;
    return partA < partB ? -1 : 1;
  }
  return partsA.length - partsB.length;
}
