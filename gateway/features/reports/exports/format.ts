import type { StoredReport } from '../records.ts';

/** A kind of file that reports can be written to, a batch at a time. */
export interface Format {
  readonly extension: string;
  readonly mediaType: string;
  /** If one file cannot hold any number. */
  readonly mostReports?: number;
  write(batches: AsyncIterable<readonly StoredReport[]>, now: number): AsyncIterable<string | Uint8Array>;
}
