/** Control characters and bidirectional overrides, with which text could redraw or reorder a terminal's lines. */
const UNSAFE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text that stays text in a terminal. The escapes are JSON's, so JSON keeps its meaning. */
export function harmless(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
