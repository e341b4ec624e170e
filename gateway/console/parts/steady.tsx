import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { usePlace } from '../data/place.ts';
import { formatCount } from './text.tsx';

export interface SteadyRow<Row> {
  readonly row: Row;
  readonly key: string | number;
  /** It has left the list, and only keeps its place. */
  readonly isGone: boolean;
}

interface Props<Row> {
  readonly rows: readonly Row[];
  readonly keyOf: (row: Row) => string | number;
  /** The rows are let go when this changes, as they are when the address does. */
  readonly view?: unknown;
  readonly children: (rows: readonly SteadyRow<Row>[]) => ComponentChildren;
}

/** A finger cannot be seen coming, so a tap this soon after the rows moved may be meant for another. */
const REACTION_TIME = 500;

/** While the pointer is on a list, its rows change but keep their places. New ones are counted, and wait. */
export function Steady<Row>({ rows, keyOf, view, children }: Props<Row>): JSX.Element {
  const place = usePlace();
  const [hold, setHold] = useState<{ readonly place: object; readonly view: unknown }>();
  const isHeld = hold?.place === place && hold.view === view;
  const drawn = useRef<readonly SteadyRow<Row>[]>([]);
  const waiting = new Map(rows.map((row) => [keyOf(row), row]));
  const places = isHeld && drawn.current.length > 0 ? drawn.current : rows.map((row) => ({ row, key: keyOf(row) }));
  const steady = places.map(({ row, key }) => ({ row: waiting.get(key) ?? row, key, isGone: !waiting.has(key) }));
  for (const { key } of steady) waiting.delete(key);

  const movedAt = useRef(Number.NEGATIVE_INFINITY);
  const isMisaimed = useRef(false);
  useLayoutEffect(() => {
    if (drawn.current.some(({ key }, index) => key !== steady[index]?.key)) movedAt.current = performance.now();
    drawn.current = steady;
  });

  const letGo = (): void => setHold(undefined);
  const holdStill = (): void => void (isHeld || setHold({ place, view }));
  return (
    <div
      onPointerMove={holdStill}
      onPointerLeave={letGo}
      onPointerDown={({ pointerType }) => {
        isMisaimed.current = pointerType === 'touch' && performance.now() - movedAt.current < REACTION_TIME;
        holdStill();
      }}
      onClickCapture={(click) => {
        if (!isMisaimed.current) return;
        isMisaimed.current = false;
        click.preventDefault();
        click.stopPropagation();
      }}
    >
      <div class="held-back">
        {waiting.size > 0 && (
          <button type="button" class="primary" onClick={letGo}>
            Show {formatCount(waiting.size)} new
          </button>
        )}
      </div>
      {children(steady)}
    </div>
  );
}
