import { useEffect, useRef, useState } from 'preact/hooks';

/** A menu that opens swallows the `mouseup`, so the next key ends a press too. */
const RELEASES = ['mouseup', 'dragend', 'keydown'];

/**
 * A value that does not change between a press and its click. A press takes the focus from a field, and if the line that
 * this shows moved what was pressed, the click would land on something else. A tap gives the same events as a mouse.
 */
export function useHeldWhilePressed<T>(value: T): T {
  const [isPressed, setPressed] = useState(false);
  useEffect(() => {
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    addEventListener('mousedown', () => setPressed(true), options);
    // The click comes in the same task.
    for (const type of RELEASES) addEventListener(type, () => setTimeout(() => setPressed(false)), options);
    return () => listening.abort();
  }, []);
  const held = useRef(value);
  if (!isPressed) held.current = value;
  return held.current;
}
