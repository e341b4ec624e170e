import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { ApiClient } from '../../cli/api/client.ts';
import { openDatabase } from '../../gateway/features/cluster/database.ts';
import { startPostgres } from './postgres.ts';
import { startMosquitto } from './programs.ts';
import { freePort, Site } from './site.ts';

/** A site with a PostgreSQL and a Mosquitto for several gateways to share. */
export class SharedSite extends Site {
  async open() {
    const port = await freePort();
    this.mqtt = ['--mqtt', `mqtt://127.0.0.1:${port}`];
    this.database = await startPostgres();
    await startMosquitto(`listener ${port} 127.0.0.1\nallow_anonymous true`);
    return this;
  }

  /** The first one's folder should be the default, so that commands find it. */
  async join(data = '.midge/gateway', ...args) {
    const gateway = this.start(
      'gateway',
      '--store',
      this.database.url,
      '--data',
      data,
      '--port',
      '0',
      '--json',
      ...args,
    );
    const addresses = JSON.parse((await gateway.printed(/^\{.*\}$/m))[0]);
    return { ...gateway, ...addresses, api: new ApiClient({ data: this.path(data) }) };
  }

  /** @returns a way to make the connections so far go silent, as they do when a database moves to another machine */
  async reachDatabaseThroughProxy() {
    const url = new URL(this.database.url);
    const [port, sockets] = [Number(url.port), []];
    const proxy = createServer((client) => {
      const server = connect(port, '127.0.0.1');
      sockets.push(...[client, server].map((socket) => socket.on('error', () => undefined)));
      client.pipe(server).pipe(client);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => sockets.map((socket) => socket.destroy()) && proxy.close());
    this.database.url = Object.assign(url, { port: proxy.address().port }).href;
    return () => sockets.map((socket) => socket.unpipe());
  }

  /** Until each gateway has heard that all reach the broker, one may answer devices that are about to be another's. */
  async untilSharedOut() {
    const pool = await openDatabase(this.database.url);
    const leases = async () => (await pool.query('select connected, expires_at from midge_gateways')).rows;
    try {
      await expect.poll(async () => (await leases()).every(({ connected }) => connected > 0)).toBe(true);
      // A gateway has acted on one renewal by the time that it makes the next.
      for (const _renewal of [1, 2]) {
        const latest = Math.max(...(await leases()).map(({ expires_at }) => expires_at));
        await expect.poll(async () => (await leases()).every(({ expires_at }) => expires_at > latest)).toBe(true);
      }
    } finally {
      await pool.end();
    }
  }

  /** Starts devices until one falls to this gateway. Where it falls follows from its key, which is random. */
  async deviceOn({ url }) {
    for (;;) {
      const name = `pi-${Object.keys(this.tokens ?? {}).length}`;
      const device = await this.connectedDevice(name, ...this.mqtt);
      await expect.poll(async () => (await this.statusOf(name)).state).toBe('online');
      if ((await this.statusOf(name)).gateway === url) return name;
      await device.kill('SIGTERM');
    }
  }
}
