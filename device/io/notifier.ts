import { raiseAlert } from '../../runtime/node/health/alert.ts';
import type { Node } from '../../runtime/node/node.ts';
import type { Severity } from '../../runtime/sdk/types.ts';

const LONGEST_ALERT = 1000;

/** Passes a board's notices and alerts to the node. Outputs open before the node does, so early ones are queued. */
export class IoNotifier {
  #node: Node | undefined;
  readonly #waiting: ((node: Node) => void)[] = [];

  attach(node: Node): void {
    this.#node = node;
    for (const tell of this.#waiting.splice(0)) tell(node);
  }

  notice(text: string, level: 'info' | 'warn'): void {
    this.#tell((node) => node.notice(text, level));
  }

  alert(text: string, severity: Severity): void {
    this.#tell((node) => {
      node.notice(text, severity === 'medium' ? 'warn' : 'error');
      raiseAlert(node.services, text.slice(0, LONGEST_ALERT).toWellFormed(), severity);
    });
  }

  #tell(tell: (node: Node) => void): void {
    if (this.#node) tell(this.#node);
    else this.#waiting.push(tell);
  }
}
