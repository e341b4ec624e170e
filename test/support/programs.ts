import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { delimiter, join } from 'node:path';
import { expect } from 'vitest';
import { launch, scratch } from './command.ts';

/** The path of a system program, or an error that says how to install it. */
export function program(name, packages = name) {
  const folders = [...process.env.PATH.split(delimiter), '/usr/sbin'];
  const path = folders.map((folder) => join(folder, name)).find((candidate) => existsSync(candidate));
  if (!path) throw new Error(`${name} is missing. Install it with: sudo apt-get install ${packages}`);
  return path;
}

export async function untilListening(port) {
  const knock = async () => {
    const socket = connect(port, '127.0.0.1');
    await once(socket, 'connect').finally(() => socket.destroy());
    return true;
  };
  await expect.poll(knock).toBe(true);
}

/** Two pseudo-terminals, joined as by a null-modem cable. */
export async function plugIn(...paths) {
  const cable = launch(program('socat'), ['-d', '-d', ...paths.map((path) => `pty,raw,echo=0,link=${path}`)]);
  await cable.printed(/starting data transfer loop/);
  return cable;
}

/** A self-signed certificate, in a folder that a server can read after it drops its privileges. */
export function certificate(names = 'IP:127.0.0.1') {
  const folder = scratch();
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => join(folder, name));
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=midge-test -addext subjectAltName=${names}`;
  execFileSync(program('openssl'), [...request.split(' '), '-out', cert, '-keyout', key], { stdio: 'ignore' });
  for (const path of [folder, key]) chmodSync(path, 0o755);
  return { folder, cert, key };
}

export async function startMosquitto(configuration) {
  const file = join(scratch(), 'mosquitto.conf');
  writeFileSync(file, `set_tcp_nodelay true\n${configuration}\n`);
  const broker = launch(program('mosquitto'), ['-c', file]);
  await broker.printed(/mosquitto version \S+ running/);
  return broker;
}
