/* FIPA's DateTimeToken (SC00070), such as `20300102T030405006Z`. */

export function writeDate(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace(/[-:.]/g, '');
}

/** With a sign it counts from now. Without a `Z` it is local time. @returns NaN if it is no date */
export function parseDate(token: string, now: number): number {
  const [, sign, ...fields] = /^([+-]?)(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(\d{3})(Z?)$/i.exec(token) ?? [];
  if (sign === undefined) return Number.NaN;
  const [year, month, day, hour, minute, second, millisecond, zone] = fields;
  if (sign) {
    const days = Number(year) * 365 + Number(month) * 30 + Number(day);
    const seconds = ((days * 24 + Number(hour)) * 60 + Number(minute)) * 60 + Number(second);
    return now + Number(`${sign}1`) * (seconds * 1000 + Number(millisecond));
  }
  const date = `${year}-${month}-${day}`;
  // Date.parse lets 30 February roll over into March.
  if (!new Date(date).toJSON()?.startsWith(date)) return Number.NaN;
  return Date.parse(`${date}T${hour}:${minute}:${second}.${millisecond}${zone && 'Z'}`);
}
