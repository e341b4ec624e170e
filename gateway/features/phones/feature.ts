import type { FastifyInstance } from 'fastify';
import { Closer } from '../../../runtime/platform/node/closer.ts';
import { servePages } from '../../core/api/pages.ts';
import type { Gateway, GatewayFeature, GatewayOptions } from '../../core/gateway.ts';
import { PHONE_APP } from './apps.ts';
import type { FieldOptions, FieldSite } from './field-site.ts';
import { SocketListener } from './socket-listener.ts';

export interface PhoneOptions extends GatewayOptions {
  /** Also serves phones over HTTPS. */
  readonly field?: FieldOptions;
}

export class Phones {
  /** Set once it is served, if the options ask for one. */
  site: FieldSite | undefined;
  readonly #closer = new Closer();

  constructor(private readonly gateway: Gateway) {}

  async serve(app: FastifyInstance): Promise<void> {
    const { gateway } = this;
    const { field }: PhoneOptions = gateway.options;
    const sockets = new SocketListener(gateway.machine.clock, gateway.own.publicKey);
    await gateway.attach(sockets);
    sockets.listenOn(app.server);
    servePages(app, PHONE_APP);
    // Before the servers, which would wait for each phone to hang up.
    app.addHook('preClose', () => sockets.close());
    if (!field) return;
    const { openFieldSite } = await import('./field-site.ts');
    this.site = await openFieldSite(gateway, sockets, field, this.#closer);
    gateway.addresses = { ...gateway.addresses, phone: this.site.url };
  }

  close(): Promise<void> {
    return this.#closer.close();
  }
}

/** Serves the phone app, and takes phones' links over WebSockets. */
export const phonesFeature = {
  name: 'phones',
  open: (gateway: Gateway) => new Phones(gateway),
} satisfies GatewayFeature;
