import type { Message, Performative } from '../../../runtime/acl/message.ts';
import { type Question, replyTo } from '../../../runtime/acl/replies.ts';
import { KiB } from '../../../runtime/base/units.ts';
import { type Frame, parseSl, type Term, writeSl } from '../../../runtime/fipa/sl.ts';
import { acceptedAs } from '../fipa-platform/any-case.ts';
import type { Entry } from '../fipa-platform/catalog.ts';
import { countTerms, frameIn, matches, membersOf, plainText } from '../fipa-platform/descriptions.ts';
import type { Platform } from '../fipa-platform/platform.ts';

/* The conversation that the AMS and the DF share (SC00023). */

export const MANAGEMENT = { ontology: 'FIPA-Agent-Management', language: 'fipa-sl0', protocol: 'fipa-request' };
export const MAX_RESULTS = 1000;
const LONGEST_REQUEST = 16 * KiB;
/** Matching a template to a description takes the product of their sizes. */
export const MAX_TERMS = { template: 128, description: 1024 };

/** One of the ontology's exceptions, such as `already-registered`. */
export class Exception extends Error {
  constructor(
    readonly performative: Performative,
    readonly proposition: Term,
  ) {
    super(writeSl(proposition));
  }
}

export const notUnderstood = (): Exception => new Exception('not-understood', ['unrecognised-value', 'content']);

/** The entries that match a template and that `asker` may see, up to a limit. */
export type Search = (template: Frame, asker: string, limit: number) => Entry[];

/** Takes the function's arguments and its caller's address. One that returns nothing is answered with `done`. */
export type Functions = Readonly<
  Record<string, (args: readonly Term[], caller: string) => readonly Term[] | undefined>
>;

/** The first expression of a message's content, if that is SL. */
export function expressionIn({ content }: Message): Term | undefined {
  try {
    const expressions = typeof content === 'string' ? parseSl(content) : undefined;
    return Array.isArray(expressions) ? expressions[0] : undefined;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

export const requestIn = (message: Message): Term | undefined =>
  typeof message.content === 'string' && message.content.length <= LONGEST_REQUEST ? expressionIn(message) : undefined;

/** Reads `(action AGENT (FUNCTION ...))`. */
export function callIn(action: Term | undefined): { name: string; args: readonly Term[] } | undefined {
  const call = Array.isArray(action) && action[0] === 'action' ? action[2] : undefined;
  return Array.isArray(call) && call.length > 0 ? { name: plainText(call[0]), args: membersOf(call) } : undefined;
}

export function slReply(
  question: Question & Partial<Message>,
  from: string,
  act: Performative,
  content: Term,
): Message {
  const language = question.language ?? MANAGEMENT.language;
  return { ...replyTo(question, from, act, writeSl(content)), language };
}

export function perform(request: Message, from: string, functions: Functions): Message {
  const action = requestIn(request);
  try {
    const call = callIn(action);
    if (request.performative !== 'request')
      throw new Exception('not-understood', ['unsupported-act', request.performative]);
    if (!call || !action) throw notUnderstood();
    if (!Object.hasOwn(functions, call.name)) throw new Exception('refuse', ['unsupported-function', call.name]);
    const results = functions[call.name]?.(call.args, request.sender);
    return slReply(request, from, 'inform', [
      results ? ['result', action, ['sequence', ...results]] : ['done', action],
    ]);
  } catch (error) {
    if (!(error instanceof Exception)) throw error;
    const content = error.performative === 'not-understood' ? [error.proposition] : [action ?? [], error.proposition];
    return slReply(request, from, error.performative, content);
  }
}

export function argument(term: Term | undefined, kind: string, use: keyof typeof MAX_TERMS): Frame {
  const frame = frameIn(term, kind);
  if (!frame) throw new Exception('refuse', ['missing-argument', kind]);
  checkTerms(frame, use);
  return frame;
}

export function checkTerms(frame: Frame, use: keyof typeof MAX_TERMS): void {
  if (countTerms(frame) > MAX_TERMS[use])
    throw new Exception('failure', ['internal-error', `a ${use} may have ${MAX_TERMS[use]} terms.`]);
}

/** The standard's default is one result, and a negative number means all. */
export function limitIn(constraints: Term | undefined): number {
  const wanted = frameIn(constraints, 'search-constraints')?.['max-results'];
  return typeof wanted !== 'number' ? 1 : wanted < 0 ? MAX_RESULTS : Math.min(wanted, MAX_RESULTS);
}

/** Another platform learns nothing of an agent that it may not reach. */
export function isFound({ description, accept }: Entry, template: Frame, asker: string, platform: Platform): boolean {
  const isVisible = !accept || !platform.isForeign(asker) || acceptedAs(asker, accept) !== undefined;
  return isVisible && matches(template, description);
}
