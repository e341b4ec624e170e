import { decodeStored, encodeCbor } from '../../../../runtime/encoding/cbor.ts';
import { isObject, type Value } from '../../../../runtime/encoding/value.ts';
import type { Position, Severity } from '../../../../runtime/features/reports/report.ts';
import { fold } from '../../../core/api/search-words.ts';
import type { Version } from '../records.ts';

/** What the index holds of a report: enough to filter, count and map it. */
export interface Facts {
  readonly kind: string;
  readonly severity: Severity;
  readonly isAcknowledged: boolean;
  readonly device: string;
  readonly observedAt: number;
  readonly position: Position | null;
  /** Folded for searching, on one line. */
  readonly words: string;
}

export function factsOf(version: Version, isAcknowledged: boolean): Facts {
  const { kind, severity, device, position, place, notes, details } = version;
  const words = fold(textsIn([kind, place, notes, details]).join(' ')).replaceAll('\n', ' ');
  return { kind, severity, isAcknowledged, device, observedAt: Date.parse(version.observedAt), position, words };
}

function textsIn(value: Value | undefined): string[] {
  if (typeof value === 'string') return [value];
  return Array.isArray(value) || isObject(value) ? Object.values(value).flatMap(textsIn) : [];
}

/** The reports of a block that are alike in these three ways. */
export interface Group extends Pick<Facts, 'kind' | 'severity' | 'isAcknowledged'> {
  count: number;
}

/** Enough to count a block's reports, or to skip the block. */
export interface Outline {
  readonly groups: readonly Group[];
  /** Of the times observed. */
  readonly earliest: number;
  readonly latest: number;
}

/** Each array has an element for each slot. */
export interface Columns {
  readonly groups: readonly Group[];
  /** A place in `groups`, or `VACANT`. */
  readonly group: Uint16Array;
  readonly observedAt: Float64Array;
  /** NaN, where a report has no position. */
  readonly lat: Float64Array;
  readonly lon: Float64Array;
}

/** A block is stored as a row for each of these, so that a query reads only what it asks about. */
export const PARTS = ['outline', 'columns', 'devices', 'words'] as const;
export type Part = (typeof PARTS)[number];
export type Slots = (Facts | undefined)[];

const VACANT = 0xffff;

/** The facts of a run of reports, a slot for each, laid out for scanning. It keeps its small parts once they are read. */
export class Block {
  #outline: Outline | undefined;
  #columns: Columns | undefined;

  constructor(private readonly read: (part: Part) => Promise<Uint8Array | undefined>) {}

  static of(slots: Slots): Block {
    const snapshot = [...slots];
    return new Block(async (part) => rowOf(part, snapshot));
  }

  async outline(): Promise<Outline> {
    this.#outline ??= decodeStored<Outline>(await this.#row('outline'));
    return this.#outline;
  }

  async columns(): Promise<Columns> {
    this.#columns ??= columnsIn(await this.#row('columns'));
    return this.#columns;
  }

  /** A line for each slot. */
  async text(part: 'devices' | 'words'): Promise<string> {
    const { buffer, byteOffset, length } = await this.#row(part);
    return Buffer.from(buffer, byteOffset, length).toString();
  }

  async slots(): Promise<Slots> {
    const linesOf = async (part: 'devices' | 'words'): Promise<string[]> => (await this.text(part)).split('\n');
    const [columns, devices, words] = await Promise.all([this.columns(), linesOf('devices'), linesOf('words')]);
    return Array.from(columns.group, (place, slot) => {
      const group = columns.groups[place];
      const position = { lat: columns.lat[slot] as number, lon: columns.lon[slot] as number };
      return (
        group && {
          kind: group.kind,
          severity: group.severity,
          isAcknowledged: group.isAcknowledged,
          device: devices[slot] as string,
          observedAt: columns.observedAt[slot] as number,
          position: Number.isNaN(position.lat) ? null : position,
          words: words[slot] as string,
        }
      );
    });
  }

  async #row(part: Part): Promise<Uint8Array> {
    return (await this.read(part)) ?? rowOf(part, []);
  }
}

export function rowOf(part: Part, slots: Slots): Uint8Array {
  if (part === 'devices') return Buffer.from(slots.map((facts) => facts?.device).join('\n'));
  if (part === 'words') return Buffer.from(slots.map((facts) => facts?.words).join('\n'));
  const { groups, group } = grouped(slots);
  if (part === 'outline') {
    const times = slots.flatMap((facts) => facts?.observedAt ?? []);
    const [earliest, latest] = times.length > 0 ? [Math.min(...times), Math.max(...times)] : [0, 0];
    return encodeCbor({ groups, earliest, latest });
  }
  const arrays = [
    group,
    new Float64Array(slots.map((facts) => facts?.observedAt ?? 0)),
    new Float64Array(slots.map((facts) => facts?.position?.lat ?? Number.NaN)),
    new Float64Array(slots.map((facts) => facts?.position?.lon ?? Number.NaN)),
  ];
  return encodeCbor([groups, ...arrays.map(({ buffer }) => new Uint8Array(buffer))]);
}

function grouped(slots: Slots): Pick<Columns, 'groups' | 'group'> {
  const groups: Group[] = [];
  const places = new Map<string, number>();
  const placeOf = ({ kind, severity, isAcknowledged }: Facts): number => {
    const key = `${kind} ${severity} ${isAcknowledged}`;
    const place = places.get(key) ?? groups.push({ kind, severity, isAcknowledged, count: 0 }) - 1;
    places.set(key, place);
    (groups[place] as Group).count++;
    return place;
  };
  return { groups, group: Uint16Array.from(slots, (facts) => (facts ? placeOf(facts) : VACANT)) };
}

function columnsIn(row: Uint8Array): Columns {
  // Decoding gives each byte string a buffer of its own.
  const [groups, group, observedAt, lat, lon] =
    decodeStored<[Group[], Uint8Array, Uint8Array, Uint8Array, Uint8Array]>(row);
  return {
    groups,
    group: new Uint16Array(group.buffer),
    observedAt: new Float64Array(observedAt.buffer),
    lat: new Float64Array(lat.buffer),
    lon: new Float64Array(lon.buffer),
  };
}
