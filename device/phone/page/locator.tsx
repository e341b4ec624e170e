import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Input, isBlank } from '../../../runtime/forms/input.ts';
import { writeLocation } from '../../../runtime/forms/location.ts';
import { Button } from './frame.tsx';

/** Metres. The search ends at the first, and a fix worse than the second is not filled in unasked. */
const [GOOD_ENOUGH, ROUGH] = [20, 200];

interface Props {
  readonly input: Input;
  /** Fills an empty field without a tap. */
  readonly isUnasked: boolean;
  readonly onFix: (text: string) => void;
}

/** Fills a location field from the phone's position, and betters it until it is good or the user types there. */
export function Locator({ input, isUnasked, onFix }: Props): JSX.Element {
  const [taps, setTaps] = useState(0);
  const [note, setNote] = useState('');
  const search = useRef<{ input: Input; stop(): void }>(undefined);

  useEffect(() => {
    if (taps === 0 && !(isUnasked && isBlank(input))) return;
    let best = taps === 0 ? ROUGH : Number.POSITIVE_INFINITY;
    const take = ({ coords: { latitude, longitude, accuracy } }: GeolocationPosition): void => {
      if (accuracy >= best) return;
      best = accuracy;
      current.input = writeLocation({ lat: toMetre(latitude), lon: toMetre(longitude) });
      onFix(current.input);
      setNote(`From this phone, to within ${Math.ceil(accuracy)} m.`);
      if (accuracy <= GOOD_ENOUGH) current.stop();
    };
    const fail = ({ code, PERMISSION_DENIED }: GeolocationPositionError): void => {
      if (code === PERMISSION_DENIED) setNote('Location is turned off for this app. Allow it, or type the position.');
      else if (current.input === input) setNote('No position yet. Go under open sky, or type it.');
    };
    const watch = navigator.geolocation.watchPosition(take, fail, { enableHighAccuracy: true, timeout: 30_000 });
    const current = { input, stop: () => navigator.geolocation.clearWatch(watch) };
    search.current = current;
    setNote('Looking for the position…');
    return current.stop;
  }, [taps, isUnasked]);

  useEffect(() => {
    if (!search.current || search.current.input === input) return;
    search.current.stop();
    setNote('');
  }, [input]);

  return (
    <div class="locator">
      <p role="status">{note}</p>
      <Button onClick={() => setTaps(taps + 1)}>Use my position</Button>
    </div>
  );
}

const toMetre = (degrees: number): number => Number(degrees.toFixed(5));
