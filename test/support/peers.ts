import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { buildAgent } from '../../cli/building/build-agent.ts';
import { readSecretKey } from '../../cli/keys/key-files.ts';
import { readBody, writePost } from '../../runtime/fipa/http-form.ts';
import { createEngine } from '../../runtime/platform/node/engine-platform.ts';
import { writeAgent } from './command.ts';
import { Site } from './site.ts';

/** A site whose gateway has a bridge. */
export class BridgedSite extends Site {
  bridge(settings, ...args) {
    writeFileSync(this.path('bridge.json'), JSON.stringify(settings));
    return this.gateway('--bridge', 'bridge.json', ...args);
  }

  /** Builds an agent that imports from the SDK. */
  async build(imports, definition, manifest, preamble = '') {
    const folder = writeAgent(definition, manifest, `import { ${imports} } from 'midge-agents';\n${preamble}`);
    return (await buildAgent(folder, readSecretKey(this.path('key')), createEngine())).bytes;
  }

  async tell(message, wait = 30_000) {
    return (await this.api.call('POST', 'messages', { message, wait })).reply;
  }
}

/** Messages that have come, to be taken in order. */
export class Arrivals {
  all = [];
  #taken = 0;

  async next() {
    const index = this.#taken++;
    await expect.poll(() => this.all.length).toBeGreaterThan(index);
    return this.all[index];
  }
}

/** A FIPA platform that answers as JADE does: with a body, and no length. */
export class FipaPeer extends Arrivals {
  connections = 0;

  async listen(port = 0) {
    const server = createServer(async (request) => {
      this.all.push(readBody(request.headers['content-type'], await buffer(request)).message);
      request.socket.write('HTTP/1.1 200 OK\r\nConnection: Keep-Alive\r\n\r\n<html><body>200 OK</body></html>\r\n');
    }).on('connection', () => this.connections++);
    await once(server.listen(port, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    this.url = `http://127.0.0.1:${server.address().port}/acc`;
    return this;
  }
}

/** Sends a whole request on a connection of its own, and gives the whole answer. */
export function exchange(url, request, open = connect, options = {}) {
  const socket = open({ host: '127.0.0.1', port: Number(new URL(url).port), ...options });
  socket.write(Buffer.from(request).toString('latin1').replace('Keep-Alive', 'close'), 'latin1');
  return text(socket);
}

export const post = (url, message, posting = {}, ...rest) =>
  exchange(url, writePost(message, { url: new URL(url), ...posting }), ...rest);

/** A request that JADE 4.6.0 really made. */
export function recorded(name) {
  const lines = readFileSync('test/bridge/jade-4.6.0.jsonl', 'utf8').split('\n');
  return Buffer.from(JSON.parse(lines.find((line) => line.includes(`"${name}"`))).request, 'latin1');
}
