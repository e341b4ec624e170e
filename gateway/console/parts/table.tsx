import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { StableRows } from './stable-rows.tsx';
import { formatCount } from './text.tsx';

interface Props<Row> {
  readonly rows: readonly Row[];
  readonly keyOf: (row: Row) => string | number;
  /** By heading. The first names its row. */
  readonly columns: Readonly<Record<string, (row: Row) => ComponentChildren>>;
  readonly empty: JSX.Element | null;
  /** Changes when the user asks for other rows, which are then shown at once. */
  readonly view?: string | number;
}

const ROWS_AT_ONCE = 200;

/** On a narrow screen each row becomes a card, whose cells show their `data-label`. */
export function Table<Row>({ rows, keyOf, columns, empty, view }: Props<Row>): JSX.Element | null {
  const [shown, setShown] = useState(ROWS_AT_ONCE);
  if (rows.length === 0) return empty;
  const cells = Object.entries(columns);
  return (
    <div class="table">
      <StableRows rows={rows.slice(0, shown)} keyOf={keyOf} view={`${shown} ${view}`}>
        {(stable) => (
          <table>
            <thead>
              <tr>
                {cells.map(([heading]) => (
                  <th key={heading}>{heading}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {stable.map(({ row, key, isGone }) => (
                <tr key={key} class={isGone ? 'gone' : undefined} inert={isGone}>
                  {cells.map(([heading, cellOf]) => (
                    <td key={heading} data-label={heading}>
                      {cellOf(row)}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </StableRows>
      {rows.length > shown && (
        <button type="button" onClick={() => setShown(shown + ROWS_AT_ONCE)}>
          Show more of the {formatCount(rows.length)}
        </button>
      )}
    </div>
  );
}
