import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Input, isBlank } from '../../../runtime/features/forms/input.ts';
import { writeLocation } from '../../../runtime/features/forms/location.ts';
import { Button } from './frame.tsx';

/** Accuracy in metres. A fix within the first is used at once, and one beyond the second only if the user accepts it. */
const [GOOD, ROUGH] = [20, 200];
/** How long a fix between those waits for a better one. */
const SETTLING_TIME = 5000;

type Fix = { readonly text: string; readonly metres: number };

type Search =
  | { readonly phase: 'idle' | 'denied' }
  | { readonly phase: 'looking'; readonly isPatient: boolean; readonly fix?: Fix; readonly hasFailed?: true }
  | { readonly phase: 'filled'; readonly fix: Fix };

const BEGUN: Search = { phase: 'looking', isPatient: true };

interface Props {
  readonly input: Input;
  /** Fills an empty field without a tap. */
  readonly isUnasked: boolean;
  readonly onFix: (text: string) => void;
}

/** Fills a location field from the phone's position, once: its user may be on the move. Typing there ends the search. */
export function Locator({ input, isUnasked, onFix }: Props): JSX.Element {
  const [search, setSearch] = useState<Search>({ phase: 'idle' });
  const element = useRef<HTMLDivElement>(null);
  const isLooking = search.phase === 'looking';
  const fill = (fix: Fix): void => {
    setSearch({ phase: 'filled', fix });
    onFix(fix.text);
  };

  useEffect(() => {
    if (isUnasked && isBlank(input)) setSearch(BEGUN);
  }, [isUnasked]);
  useEffect(() => (isLooking ? watchPosition(setSearch) : undefined), [isLooking]);
  useLayoutEffect(() => {
    if (search.phase !== 'filled' || search.fix.text !== input) setSearch({ phase: 'idle' });
  }, [input]);
  useLayoutEffect(() => {
    if (!isLooking || !search.fix || search.fix.metres > (search.isPatient ? GOOD : ROUGH)) return;
    // Do not fill a focused field: what the user types next would be appended.
    const hasCaret = element.current?.parentElement?.querySelector(':scope > input:focus');
    if (!hasCaret) fill(search.fix);
  }, [search]);

  const look = (): void => {
    // Safari leaves the caret in the field when a button is tapped.
    (document.activeElement as HTMLElement | null)?.blur();
    setSearch(isLooking ? { ...search } : BEGUN);
  };
  const offer = isLooking ? search.fix : undefined;
  return (
    <div class="locator" ref={element}>
      <Button onClick={look}>Use my position</Button>
      <p role="status">{noteOn(search)}</p>
      {/* Away from the finger that has just asked for a position. */}
      {offer && offer.metres > ROUGH && <Button onClick={() => fill(offer)}>Use the rough one</Button>}
    </div>
  );
}

/** @returns a way to stop */
function watchPosition(update: (change: (search: Search) => Search) => void): () => void {
  const note = (news: Partial<Search & { phase: 'looking' }>): void =>
    update((search) => (search.phase === 'looking' ? { ...search, ...news } : search));
  const watch = navigator.geolocation.watchPosition(
    ({ coords: { latitude, longitude, accuracy } }) => {
      const text = writeLocation({ lat: toMetre(latitude), lon: toMetre(longitude) });
      note({ fix: { text, metres: Math.ceil(accuracy) } });
    },
    ({ code, PERMISSION_DENIED }) =>
      code === PERMISSION_DENIED ? update(() => ({ phase: 'denied' })) : note({ hasFailed: true }),
    { enableHighAccuracy: true, timeout: 30_000 },
  );
  const timer = setTimeout(() => note({ isPatient: false }), SETTLING_TIME);
  return () => {
    navigator.geolocation.clearWatch(watch);
    clearTimeout(timer);
  };
}

function noteOn(search: Search): string {
  if (search.phase === 'filled') return `From this phone, to within ${search.fix.metres} m.`;
  if (search.phase === 'denied') return 'Location is turned off for this app. Allow it, or type the position.';
  if (search.phase !== 'looking') return '';
  if (search.fix) return `Looking for the position. So far it may be ${search.fix.metres} m out.`;
  return search.hasFailed ? 'No position yet. Go under open sky, or type it.' : 'Looking for the position…';
}

const toMetre = (degrees: number): number => Number(degrees.toFixed(5));
