import { GATEWAY, nodeOf } from '../../../runtime/acl/address.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { isAsking } from '../../../runtime/acl/replies.ts';
import { isObject } from '../../../runtime/encoding/value.ts';
import type { Frame, Term } from '../../../runtime/fipa/sl.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { isLasting } from '../../../runtime/node/status-report.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import type { Deployer } from '../deploy/deployer.ts';
import { Catalog } from './catalog.ts';
import { Finder } from './finder.ts';
import { argument, type Functions, limitIn, perform, slReply } from './management.ts';
import { AMS, AMS_ADDRESS, DF, DF_ADDRESS, Platform } from './platform.ts';
import { type Entry, Registrations } from './registrations.ts';
import { firstOf, isFound } from './search.ts';
import { Subscriptions } from './subscriptions.ts';

const HTTP_TRANSPORT = 'fipa.mts.mtp.http.std';
const AMS_KIND = 'ams-agent-description';
const DF_KIND = 'df-agent-description';
const TOO_LARGE = ['internal-error', 'the answer does not fit in one message. Give a lower max-results.'];

/** The gateway's `ams` and `df` (FIPA SC00023): who is in the fleet, and what each offers. */
export class Directory {
  readonly platform: Platform;
  readonly roster: Catalog;
  readonly #amsRegistrations: Registrations;
  readonly #dfRegistrations: Registrations;
  readonly #subscriptions: Subscriptions;
  readonly #finder: Finder;

  constructor(
    private readonly node: Node,
    private readonly fleet: Fleet,
    deployer: Deployer,
  ) {
    const { bundles, whereabouts } = deployer;
    const { services } = node;
    const notify = (before: Entry | undefined, after: Entry | undefined): void =>
      this.#subscriptions.notify(before, after);
    this.platform = new Platform(fleet, deployer);
    this.roster = new Catalog(node, fleet, bundles, whereabouts, this.platform, notify);
    this.#amsRegistrations = new Registrations(services, this.platform, this.roster, AMS_KIND);
    this.#dfRegistrations = new Registrations(services, this.platform, this.roster, DF_KIND, notify);
    this.#subscriptions = new Subscriptions(services, this.platform);
    this.#finder = new Finder(services, this.platform, this.#searchDf);
    node.residents.set(AMS, (message) => this.#perform(message, AMS_ADDRESS, this.#amsFunctions));
    node.residents.set(DF, (message) => this.#receiveAtDf(message));
    node.host.onStatus((status) => isLasting(status) && void this.roster.review(GATEWAY, status.name));
  }

  async restore(): Promise<void> {
    const isKept = (agent: string): boolean =>
      nodeOf(agent) === GATEWAY || this.fleet.has(nodeOf(agent)) || this.platform.isForeign(agent);
    for (const part of [this.#subscriptions, this.#amsRegistrations, this.#dfRegistrations, this.roster])
      await part.restore(isKept);
  }

  /** Drops the entries of a device that has been removed or reset. */
  forget(device: string): void {
    this.roster.forget(device);
    for (const part of [this.#amsRegistrations, this.#dfRegistrations])
      part.forget((agent) => nodeOf(agent) === device);
  }

  close(): void {
    for (const part of [this.#amsRegistrations, this.#dfRegistrations, this.#finder, this.roster]) part.close();
  }

  #receiveAtDf(message: Message): void {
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
    this.node.services.post.send(fits ? answer : pack(slReply(message, self, 'failure', [TOO_LARGE])));
  }

  readonly #searchDf = (template: Frame, asker: string, limit: number): Entry[] =>
    this.#search(template, asker, limit, this.roster.entries.values(), this.#dfRegistrations);

  #search(template: Frame, asker: string, limit: number, own: Iterable<Entry>, { entries }: Registrations): Entry[] {
    return firstOf(limit, (entry) => isFound(entry, template, asker, this.platform), own, entries.values());
  }

  get #dfFunctions(): Functions {
    return {
      ...this.#dfRegistrations.functions,
      search: ([template, constraints], caller) =>
        descriptionsOf(this.#searchDf(argument(template, DF_KIND, 'template'), caller, limitIn(constraints))),
    };
  }

  get #amsFunctions(): Functions {
    return {
      ...this.#amsRegistrations.functions,
      search: ([template, constraints], caller) =>
        descriptionsOf(
          this.#search(
            argument(template, AMS_KIND, 'template'),
            caller,
            limitIn(constraints),
            this.#fleetAgents(),
            this.#amsRegistrations,
          ),
        ),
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
    for (const [agent, { phase }, listing] of this.roster.agents())
      yield { ...describe(agent, phase === 'stopped' ? 'suspended' : 'active'), accept: listing?.accept ?? [] };
  }
}

const descriptionsOf = (entries: readonly Entry[]): Term[] => entries.map(({ description }) => description);
