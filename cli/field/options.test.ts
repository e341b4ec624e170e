import { Command } from 'commander';
import { expect, test } from 'vitest';
import { addFieldOptions, fieldOptionsOf } from './options.ts';

function hostsFor(...args) {
  const command = addFieldOptions(new Command().option('--host <address>', '', '127.0.0.1'));
  command.parse(['--field', ...args], { from: 'user' });
  return { api: command.opts().host, phones: fieldOptionsOf(command).host };
}

test("--field opens only the phones' servers to the network, and --host holds for all", () => {
  expect(hostsFor()).toEqual({ api: '127.0.0.1', phones: '0.0.0.0' });
  expect(hostsFor('--host', '127.0.0.1')).toEqual({ api: '127.0.0.1', phones: '127.0.0.1' });
});
