import { once } from 'node:events';
import { Unicode11Addon } from '@xterm/addon-unicode11';
import xterm from '@xterm/headless';
import { shellWord } from '../../cli/terminal/output.ts';
import { launch, MIDGE } from './command.ts';
import { program } from './programs.ts';

export const MIDGE_COMMAND = [process.execPath, MIDGE].map(shellWord).join(' ');

/** Runs a shell command in a real pseudo-terminal, and reads its output through a terminal emulator. */
export function inTerminal(command, options, { cols = 80, rows = 24 } = {}) {
  const emulator = new xterm.Terminal({ cols, rows, allowProposedApi: true });
  emulator.loadAddon(new Unicode11Addon());
  emulator.unicode.activeVersion = '11';
  const script = launch(
    program('script', 'util-linux'),
    ['-qefc', `stty cols ${cols} rows ${rows}; ${command}`, '/dev/null'],
    {
      ...options,
      env: { ...options.env, TERM: 'xterm-256color', SHELL: '/bin/sh' },
    },
  );
  script.child.stdout.on('data', (text) => emulator.write(text, () => script.child.emit('drawn')));
  const ended = script.closed.then(() => new Promise((drawn) => emulator.write('', () => drawn(true))));

  const line = (row) => emulator.buffer.active.getLine(emulator.buffer.active.baseY + row);
  const text = () => Array.from({ length: rows }, (_, row) => line(row).translateToString(true)).join('\n');
  return {
    emulator,
    ended,
    text,
    column: (index, height) => Array.from({ length: height }, (_, row) => line(row).getCell(index).getChars()).join(''),
    type: (keys) => script.child.stdin.write(keys),
    hangUp: () => script.kill(),
    async shows(pattern) {
      for (let hasEnded = false; !pattern.test(text()); ) {
        if (hasEnded) throw new Error(`The terminal never showed ${pattern}:\n${text()}`);
        hasEnded = await Promise.race([once(script.child, 'drawn').then(() => false), ended]);
      }
      return pattern.exec(text());
    },
  };
}
