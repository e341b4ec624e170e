/*
 * A FIPA name may hold any character, and ends in the last "@" and its platform. An address has no spaces or control
 * characters, and one "@". So in an address those are written as in a URL: `Book Buyer@alpha` is `Book%20Buyer@alpha`.
 */

const UNFIT = /[\s\p{C}]|@(?=.*@)|%(?=[\da-f]{2})/gisu;
const ESCAPES = /(?:%[\da-f]{2})+/gi;

export const addressFrom = (name: string): string =>
  name.toWellFormed().replace(UNFIT, (character) => encodeURIComponent(character));

export function fipaNameOf(address: string): string {
  return address.replace(ESCAPES, (escapes) => {
    try {
      return decodeURIComponent(escapes);
    } catch {
      return escapes;
    }
  });
}
