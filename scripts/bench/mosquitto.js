import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { scratchFolder } from './measuring.js';

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

export async function startMosquitto() {
  const port = await freePort();
  const file = join(scratchFolder(), 'mosquitto.conf');
  writeFileSync(file, `set_tcp_nodelay true\nlistener ${port} 127.0.0.1\nallow_anonymous true\n`);
  const broker = spawn('mosquitto', ['-c', file], { env: { PATH: `${process.env.PATH}:/usr/sbin` } });
  process.once('exit', () => broker.kill());
  await new Promise((resolve, reject) => {
    broker.stderr.on('data', (text) => text.includes(' running') && resolve());
    broker.on('error', () =>
      reject(new Error('Mosquitto is missing. Install it with: sudo apt-get install mosquitto')),
    );
  });
  return { url: `mqtt://127.0.0.1:${port}`, stop: () => broker.kill() };
}
