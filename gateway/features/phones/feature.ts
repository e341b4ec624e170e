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

/** Serves the phone app, and takes phones' links over WebSockets. */
export const phonesFeature = {
  name: 'phones',
  open(gateway: Gateway) {
    const { field }: PhoneOptions = gateway.options;
    const closer = new Closer();
    let site: FieldSite | undefined;
    return {
      /** Known once it is served, if the options ask for one. */
      site: () => site,
      async serve(app: FastifyInstance) {
        const sockets = new SocketListener(gateway.machine.clock, gateway.own.publicKey);
        await gateway.attach(sockets);
        sockets.listenOn(app.server);
        servePages(app, PHONE_APP);
        // Before the servers, which would wait for each phone to hang up.
        app.addHook('preClose', () => sockets.close());
        if (!field) return;
        site = await (await import('./field-site.ts')).openFieldSite(gateway, sockets, field, closer);
        gateway.addresses = { ...gateway.addresses, phone: site.url };
      },
      close: () => closer.close(),
    };
  },
} satisfies GatewayFeature;
