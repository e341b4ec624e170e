import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect } from 'vitest';
import { launch, MIDGE, scratch } from '../../support/command.ts';
import { program } from '../../support/programs.ts';

/** The hosts that the manual names. */
const HOSTS = 'localhost gateway.local serial.local broker.example mail.example.org example.org tiles.lan';

/**
 * A shell on a machine of the reader's own: it has a network with only loopback, no devices, and nothing to write to
 * but its home. So examples keep their ports, addresses and paths, and still reach nothing outside.
 */
export class Machine {
  home;
  #own;
  #commands = 0;
  #shell;

  /** @param whenFinished the test's own `onTestFinished`, since several run at once */
  constructor(whenFinished) {
    [this.home, this.#own] = [scratch(whenFinished), scratch(whenFinished)];
    const own = (name) => join(this.#own, name);
    writeFileSync(own('hosts'), `127.0.0.1 ${HOSTS}\n`);
    symlinkSync(MIDGE, own('midge'));
    mkdirSync(this.path('node_modules'));
    symlinkSync(resolve('.'), this.path('node_modules/midge-agents'));
    const walls = [
      '--unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --tmpfs /sys --tmpfs /var/lib'.split(' '),
      ['--bind', this.home, this.home, '--bind', this.#own, this.#own, '--ro-bind', own('hosts'), '/etc/hosts'],
      ['--chdir', this.home, '--clearenv'],
      Object.entries({ HOME: this.home, TMPDIR: this.#own, PATH: `${this.#own}:${process.env.PATH}:/usr/sbin` }).map(
        (variable) => ['--setenv', ...variable],
      ),
    ];
    this.#shell = launch(
      program('bwrap', 'bubblewrap'),
      [...walls.flat(2), 'bash', '-o', 'pipefail'],
      {},
      whenFinished,
    );
  }

  path(name) {
    return join(this.home, name);
  }

  save(name, contents) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), contents);
  }

  /** Types a command. `output()` goes on growing if it ends in `&`, and `job` is then its process. */
  async type(command) {
    const number = ++this.#commands;
    const [script, log] = ['sh', 'log'].map((ending) => join(this.#own, `${number}.${ending}`));
    writeFileSync(script, command);
    this.#shell.child.stdin.write(`source ${script} > ${log} 2>&1 < /dev/null; echo "done ${number} $? $!"\n`);
    const [, code, job] = await this.#shell.printed(new RegExp(`^done ${number} (\\d+) (\\d*)\\n`, 'm'));
    return { code: Number(code), job, output: () => readFileSync(log, 'utf8') };
  }

  /** Types a command that must succeed. */
  async run(command, place = '') {
    const typed = await this.type(command);
    expect(typed.code, `${place}: ${command}\n${typed.output()}`).toBe(0);
    return typed;
  }
}
