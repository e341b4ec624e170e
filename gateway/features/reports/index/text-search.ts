import { testFor, wordsOf } from '../../../core/api/search-words.ts';
import type { Block } from './block.ts';

/** `12`, `#12` or `report 12`. */
const NUMBER = /^(?:report )?#?(\d{1,15})$/;

/** A search box's words. Each must be in a report's text or name its device, unless together they are its number. */
export class TextSearch {
  readonly #words: readonly { readonly word: string; isIn(text: string): boolean }[];
  readonly #number: number | undefined;

  /** Undefined if there are no words. */
  static of(search = ''): TextSearch | undefined {
    const words = wordsOf(search);
    return words.length > 0 ? new TextSearch(words) : undefined;
  }

  private constructor(words: readonly string[]) {
    this.#words = words.map((word) => ({ word, isIn: testFor(word) }));
    const [, number] = NUMBER.exec(words.join(' ')) ?? [];
    this.#number = number === undefined ? undefined : Number(number);
  }

  /** Makes a test of a block's slots, unless none of them can pass. */
  async testOf(block: Block, numberAt: (slot: number) => number): Promise<((slot: number) => boolean) | undefined> {
    const isNumbered = (slot: number): boolean => numberAt(slot) === this.#number;
    const [text, names] = await Promise.all([block.text('words'), block.text('devices')]);
    const devices = names.toLowerCase();
    const naming = this.#words.filter(({ word }) => devices.includes(word));
    if (!this.#words.every((each) => naming.includes(each) || text.includes(each.word)))
      return this.#number === undefined ? undefined : isNumbered;
    const [textLines, deviceLines] = [text.split('\n'), naming.length > 0 ? devices.split('\n') : []];
    return (slot) =>
      this.#words.every(({ word, isIn }) => isIn(textLines[slot] ?? '') || isNameOf(deviceLines[slot], word)) ||
      isNumbered(slot);
  }
}

/** `team` matches the device `team-3`, but `tea` does not, or it would bury the reports about tea. */
const isNameOf = (device: string | undefined, word: string): boolean =>
  device?.startsWith(word) === true && !/^[a-z\d]{2}$/.test(device.slice(word.length - 1, word.length + 1));
