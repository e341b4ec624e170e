import { signal } from '@preact/signals';
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { type Place, usePlace } from '../data/place.ts';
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
  /** The rows catch up when this changes, as they do when the address does. */
  readonly view?: unknown;
  readonly children: (rows: readonly SteadyRow<Row>[]) => ComponentChildren;
}

/** A finger cannot be seen coming, so a tap this soon after the rows moved may be meant for another. */
const REACTION_TIME = 500;

/** The list that the pointer is on. Every list on that page holds still, since one that grew would push it down. */
const hold = signal<{ readonly place: Place; readonly list: object } | undefined>(undefined);

/** While the pointer is on a list, its rows change but keep their places. New ones are counted, and wait. */
export function Steady<Row>({ rows, keyOf, view, children }: Props<Row>): JSX.Element {
  const place = usePlace();
  const drawnView = useRef(view);
  const isHeld = hold.value?.place === place && drawnView.current === view;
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
    drawnView.current = view;
  });

  function letGo(): void {
    hold.value = undefined;
  }
  function holdStill(): void {
    if (hold.value?.place !== place || hold.value.list !== drawn) hold.value = { place, list: drawn };
  }
  useLayoutEffect(() => () => void (hold.value?.list === drawn && letGo()), []);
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
