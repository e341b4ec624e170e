import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { isAsking } from '../../../runtime/acl/replies.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import type { Services } from '../../../runtime/host/services.ts';
import type { Catalog, Entry } from '../fipa-platform/catalog.ts';
import { AMS_ADDRESS, DF_ADDRESS, type Platform } from '../fipa-platform/platform.ts';
import { Finder } from './finder.ts';
import { argument, type Functions, isFound, limitIn, perform, type Search, slReply } from './management.ts';
import { Registrations } from './registrations.ts';
import { Subscriptions } from './subscriptions.ts';

const HTTP_TRANSPORT = 'fipa.mts.mtp.http.std';
const AMS_KIND = 'ams-agent-description';
const DF_KIND = 'df-agent-description';
const TOO_LARGE = ['internal-error', 'the answer does not fit in one message. Give a lower max-results.'];

/** The gateway's `ams` and `df` (FIPA SC00023): who is in the fleet, and what each offers. */
export class Directory {
  readonly #amsRegistrations: Registrations;
  readonly #dfRegistrations: Registrations;
  readonly #subscriptions: Subscriptions;
  readonly #finder: Finder;

  constructor(
    private readonly services: Services,
    private readonly platform: Platform,
    private readonly catalog: Catalog,
  ) {
    this.#amsRegistrations = new Registrations(services, platform, catalog, AMS_KIND);
    this.#dfRegistrations = new Registrations(services, platform, catalog, DF_KIND);
    this.#subscriptions = new Subscriptions(services, platform);
    this.#finder = new Finder(services, platform, this.#searchDf);
    for (const { changed } of [catalog, this.#dfRegistrations])
      changed.on((before, after) => this.#subscriptions.notify(before, after));
  }

  /** @param isKept whether an agent's device or peer still exists */
  async restore(isKept: (agent: string) => boolean): Promise<void> {
    for (const part of [this.#subscriptions, this.#amsRegistrations, this.#dfRegistrations]) await part.restore(isKept);
  }

  forget(device: string): void {
    for (const part of [this.#amsRegistrations, this.#dfRegistrations]) part.forget(device);
  }

  close(): void {
    for (const part of [this.#amsRegistrations, this.#dfRegistrations, this.#finder]) part.close();
  }

  receiveAtAms(message: Message): void {
    this.#perform(message, AMS_ADDRESS, this.#amsFunctions);
  }

  receiveAtDf(message: Message): void {
    const { performative, content } = message;
    if (this.#finder.takeRemoteAnswer(message)) return;
    if (performative === 'cancel' || performative === 'failure') this.#subscriptions.end(message);
    else if (performative === 'subscribe') this.#subscriptions.add(message, this.#searchDf);
    else if (performative === 'request' && isObject(content)) this.#finder.find(message, content);
    else this.#perform(message, DF_ADDRESS, this.#dfFunctions);
  }

  #perform(message: Message, self: string, functions: Functions): void {
    if (!isAsking(message)) return;
    const answer = pack(perform(message, self, functions));
    const fits = answer.bytes.length <= this.platform.largestMessageTo(message.sender);
    this.services.post.send(fits ? answer : pack(slReply(message, self, 'failure', [TOO_LARGE])));
  }

  readonly #searchDf = this.#searchIn(() => [this.catalog.entries.values(), this.#dfRegistrations.entries.values()]);
  readonly #searchAms = this.#searchIn(() => [this.#fleetAgents(), this.#amsRegistrations.entries.values()]);

  #searchIn(sources: () => Iterable<Entry>[]): Search {
    return (template, asker, limit) => {
      const found: Entry[] = [];
      for (const source of sources()) {
        for (const entry of source) {
          if (found.length >= limit) return found;
          if (isFound(entry, template, asker, this.platform)) found.push(entry);
        }
      }
      return found;
    };
  }

  get #dfFunctions(): Functions {
    return { ...this.#dfRegistrations.functions, search: searchFunction(DF_KIND, this.#searchDf) };
  }

  get #amsFunctions(): Functions {
    return {
      ...this.#amsRegistrations.functions,
      search: searchFunction(AMS_KIND, this.#searchAms),
      'get-description': () => {
        const { name, url } = this.platform;
        const http = { $: 'ap-service', name: HTTP_TRANSPORT, type: HTTP_TRANSPORT };
        const services = url ? [{ ...http, addresses: ['sequence', url] }] : [];
        return [{ $: 'ap-description', name, 'ap-services': ['set', ...services] }];
      },
    };
  }

  *#fleetAgents(): Generator<Entry> {
    const describe = (agent: string, state: string): Entry => ({
      agent,
      description: { $: AMS_KIND, name: this.platform.identifierOf(agent), state },
    });
    for (const agent of [AMS_ADDRESS, DF_ADDRESS]) yield describe(agent, 'active');
    for (const [agent, { phase }, listing] of this.catalog.agents())
      yield { ...describe(agent, phase === 'stopped' ? 'suspended' : 'active'), accept: listing?.accept ?? [] };
  }
}

function searchFunction(kind: string, search: Search): Functions[string] {
  return ([template, constraints], caller) =>
    search(argument(template, kind, 'template'), caller, limitIn(constraints)).map(({ description }) => description);
}
