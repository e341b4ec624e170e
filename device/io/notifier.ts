import type { Node } from '../../runtime/node/node.ts';
import { raiseAlert } from '../../runtime/node/node-alert.ts';
import type { Severity } from '../../runtime/sdk/types.ts';

const LONGEST_ALERT = 1000;

/** Carries a board's news to the node's log and to the gateway. Outputs come first at boot, so early news waits. */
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
