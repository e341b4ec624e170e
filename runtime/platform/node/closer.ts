interface Closable {
  close(): unknown;
}

/** Owns the parts of a running service, and closes them last first. */
export class Closer {
  readonly #parts: Closable[] = [];

  /** Runs `open`. If it fails, whatever it had opened is closed again, and then `undo` runs. */
  static async guarding<T>(open: (closer: Closer) => Promise<T>, undo?: () => void): Promise<T> {
    const closer = new Closer();
    try {
      return await open(closer);
    } catch (error) {
      await closer.close().catch(() => undefined);
      undo?.();
      throw error;
    }
  }

  add<Part extends Closable>(part: Part): Part {
    this.#parts.push(part);
    return part;
  }

  /** Closes every part, even if one fails. */
  async close(): Promise<void> {
    const part = this.#parts.pop();
    try {
      await part?.close();
    } finally {
      if (part) await this.close();
    }
  }
}
