import type { StoredReport } from '../records.ts';

/** A kind of file that reports can be written to, a batch at a time. */
export interface Format {
  readonly extension: string;
  readonly mediaType: string;
  /** Set if there is a limit to how many reports one file can hold. */
  readonly mostReports?: number;
  write(batches: AsyncIterable<readonly StoredReport[]>, now: number): AsyncIterable<string | Uint8Array>;
}
