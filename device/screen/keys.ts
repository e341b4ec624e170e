import { emitKeypressEvents, type Interface, type Key as Keypress } from 'node:readline';
import type { ReadStream } from 'node:tty';
import { KEY_NAMES, type Key } from './page.ts';

/** How long Escape waits to see whether it begins an arrow key. Node's half a second feels broken. */
const ESCAPE_MILLISECONDS = 100;

const ALIASES: Readonly<Record<string, Key>> = {
  return: { name: 'enter' },
  tab: { name: 'down' },
  'shift-tab': { name: 'up' },
  'ctrl-a': { name: 'home' },
  'ctrl-e': { name: 'end' },
  'ctrl-u': { name: 'clear' },
};

export interface KeyEvents {
  onKey(key: Key): void;
  onQuit(): void;
  onRedraw(): void;
}

/**
 * Reads a terminal's keys as they are pressed.
 * @returns a function that restores the terminal
 */
export function readKeys(input: ReadStream, { onKey, onQuit, onRedraw }: KeyEvents): () => void {
  let pasted: string | undefined;
  const onKeypress = (text: string | undefined, { name, ctrl, shift, sequence = '' }: Keypress): void => {
    const chord = `${ctrl ? 'ctrl-' : shift ? 'shift-' : ''}${name}`;
    if (chord === 'ctrl-c') onQuit();
    else if (name === 'paste-start') pasted = '';
    else if (name === 'paste-end') {
      // A pasted line break must not press Enter.
      onKey({ name: 'text', text: (pasted ?? '').replace(/\p{Cc}+/gu, ' ') });
      pasted = undefined;
    } else if (pasted !== undefined) pasted += text ?? '';
    else if (chord === 'ctrl-l') onRedraw();
    else if (name === 'escape') {
      // Two quick presses arrive as one.
      for (const _ of sequence) onKey({ name });
    } else {
      const key = ALIASES[chord] ?? keyFor(name, text);
      if (key) onKey(key);
    }
  };
  emitKeypressEvents(input, { escapeCodeTimeout: ESCAPE_MILLISECONDS } as unknown as Interface);
  input.setRawMode(true).on('keypress', onKeypress).resume();
  return () => void input.off('keypress', onKeypress).setRawMode(false).pause();
}

function keyFor(name: string | undefined, text: string | undefined): Key | undefined {
  const known = KEY_NAMES.find((candidate) => candidate === name && name !== 'clear');
  if (known) return { name: known };
  return text && !/\p{Cc}/u.test(text) ? { name: 'text', text } : undefined;
}
