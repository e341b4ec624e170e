import { signal } from '@preact/signals';
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { type PageLocation, useLocation } from '../data/navigation.ts';
import { formatCount } from './text.tsx';

export interface StableRow<Row> {
  readonly row: Row;
  readonly key: string | number;
  /** It has left the list, and is drawn only so that the rows below do not move. */
  readonly isGone: boolean;
}

interface Props<Row> {
  readonly rows: readonly Row[];
  readonly keyOf: (row: Row) => string | number;
  /** The rows are brought up to date when this or the page's address changes. */
  readonly view?: unknown;
  readonly children: (rows: readonly StableRow<Row>[]) => ComponentChildren;
}

/** Touch has no hover, so a tap this soon after the rows moved is ignored: it may be meant for another row. */
const REACTION_TIME = 500;

/** The list under the pointer. Every list on that page is frozen, since one that grew would push it down. */
const frozen = signal<{ readonly page: PageLocation; readonly list: object } | undefined>(undefined);

/** While the pointer is on a list, its rows change but keep their places. New rows are only counted. */
export function StableRows<Row>({ rows, keyOf, view, children }: Props<Row>): JSX.Element {
  const page = useLocation();
  const drawnView = useRef(view);
  const isFrozen = frozen.value?.page === page && drawnView.current === view;
  const drawn = useRef<readonly StableRow<Row>[]>([]);
  const waiting = new Map(rows.map((row) => [keyOf(row), row]));
  const slots = isFrozen && drawn.current.length > 0 ? drawn.current : rows.map((row) => ({ row, key: keyOf(row) }));
  const stable = slots.map(({ row, key }) => ({ row: waiting.get(key) ?? row, key, isGone: !waiting.has(key) }));
  for (const { key } of stable) waiting.delete(key);

  const movedAt = useRef(Number.NEGATIVE_INFINITY);
  const isStrayTap = useRef(false);
  useLayoutEffect(() => {
    if (drawn.current.some(({ key }, index) => key !== stable[index]?.key)) movedAt.current = performance.now();
    drawn.current = stable;
    drawnView.current = view;
  });

  function unfreeze(): void {
    frozen.value = undefined;
  }
  function freeze(): void {
    if (frozen.value?.page !== page || frozen.value.list !== drawn) frozen.value = { page, list: drawn };
  }
  useLayoutEffect(() => () => void (frozen.value?.list === drawn && unfreeze()), []);
  return (
    <div
      onPointerMove={freeze}
      onPointerLeave={unfreeze}
      onPointerDown={({ pointerType }) => {
        isStrayTap.current = pointerType === 'touch' && performance.now() - movedAt.current < REACTION_TIME;
        freeze();
      }}
      onClickCapture={(click) => {
        if (!isStrayTap.current) return;
        isStrayTap.current = false;
        click.preventDefault();
        click.stopPropagation();
      }}
    >
      <div class="held-back">
        {waiting.size > 0 && (
          <button type="button" class="primary" onClick={unfreeze}>
            Show {formatCount(waiting.size)} new
          </button>
        )}
      </div>
      {children(stable)}
    </div>
  );
}
