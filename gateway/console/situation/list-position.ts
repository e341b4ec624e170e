import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

/** Where the user was in one view of the list. */
interface ListPosition {
  readonly view: string;
  /** The first report in sight, and how far from the top it was. Undefined at the list's start. */
  anchor?: { readonly number: number; readonly offset: number };
  opened?: number;
}

let last: ListPosition | undefined;

const numberOf = (row: HTMLElement): number => Number(row.dataset.number);

/** On a narrow screen the list scrolls together with the map. */
function scrollerOf(element: HTMLElement): HTMLElement {
  const parent = element.parentElement;
  return !parent || getComputedStyle(element).overflowY === 'auto' ? element : scrollerOf(parent);
}

/**
 * Restores the list's scroll position and focus on return, even if rows have come or gone.
 * @param view names the filters and the page
 * @returns a ref for the list, whose rows have `data-number` and come newest first
 */
export function useListPosition(view: string): RefObject<HTMLUListElement | null> {
  const ref = useRef<HTMLUListElement>(null);
  useLayoutEffect(() => {
    const list = ref.current as HTMLElement;
    const position = last?.view === view ? last : { view };
    last = position;
    const rows = (): HTMLElement[] => Array.from(list.querySelectorAll<HTMLElement>('[data-number]'));
    // If that report has left the list, use the next one.
    const rowFor = (number: number) => rows().find((row) => numberOf(row) <= number) ?? rows().at(-1);
    const offsetOf = (row: HTMLElement): number =>
      row.getBoundingClientRect().top - scrollerOf(list).getBoundingClientRect().top;

    const { anchor, opened } = position;
    const anchored = anchor && rowFor(anchor.number);
    if (anchored) scrollerOf(list).scrollTop += offsetOf(anchored) - anchor.offset;
    if (opened !== undefined)
      rowFor(opened)
        ?.querySelector('a')
        ?.focus({ preventScroll: Boolean(anchored) });
    position.opened = undefined;

    const noteScroll = (): void => {
      const first = scrollerOf(list).scrollTop > 0 ? rows().find((row) => offsetOf(row) >= 0) : undefined;
      position.anchor = first && { number: numberOf(first), offset: offsetOf(first) };
    };
    const noteClick = ({ target }: Event): void => {
      const row = (target as Element).closest<HTMLElement>('[data-number]');
      noteScroll();
      position.opened = row ? numberOf(row) : undefined;
    };
    const left = new AbortController();
    addEventListener('scroll', noteScroll, { capture: true, signal: left.signal });
    list.addEventListener('click', noteClick, { signal: left.signal });
    return () => left.abort();
  }, [view]);
  return ref;
}
