import { testFor, wordsOf } from '../../search-words.ts';
import type { Block } from './block.ts';

/** `12`, `#12` or `report 12`. */
const NUMBER = /^(?:report )?#?(\d{1,15})$/;

/** A search box's words. Each must be in a report's text or name its device, unless together they are its number. */
export class TextSearch {
  readonly #words: readonly { readonly word: string; isIn(text: string): boolean }[];
  readonly #number: number | undefined;

  /** Nothing, if there are no words. */
  static of(search = ''): TextSearch | undefined {
    const words = wordsOf(search);
    return words.length > 0 ? new TextSearch(words) : undefined;
  }

  private constructor(words: readonly string[]) {
    this.#words = words.map((word) => ({ word, isIn: testFor(word) }));
    const [, number] = NUMBER.exec(words.join(' ')) ?? [];
    this.#number = number === undefined ? undefined : Number(number);
  }

  /** Makes a test of a block's slots. */
  async testOf(block: Block, numberAt: (slot: number) => number): Promise<(slot: number) => boolean> {
    const isNumbered = (slot: number): boolean => numberAt(slot) === this.#number;
    const [text, names] = await Promise.all([block.text('words'), block.text('devices')]);
    const devices = names.toLowerCase();
    if (!this.#words.every(({ word }) => text.includes(word) || devices.includes(word))) return isNumbered;
    const [textLines, deviceLines] = [text.split('\n'), devices.split('\n')];
    return (slot) =>
      isNumbered(slot) ||
      this.#words.every(({ word, isIn }) => isIn(textLines[slot] ?? '') || isNameOf(deviceLines[slot] ?? '', word));
  }
}

/** `team-3` goes by `team` too, but not by `tea`, which would bury the reports that speak of that. */
const isNameOf = (device: string, word: string): boolean =>
  device.startsWith(word) && !/^[a-z\d]{2}$/.test(device.slice(word.length - 1, word.length + 1));
