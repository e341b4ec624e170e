import { expect, vi } from 'vitest';
import { commandsOf } from './examples.ts';

/**
 * Commands that go on until they are stopped, and what each prints once it works. A reader gives one a terminal of its
 * own, and stops it after a glance, or before the next of its kind, or at the end of the page.
 */
const LASTING = [
  { starts: /midge gateway (?!.*--print-unit)/, works: /The gateway is ready/, kind: 'gateway' },
  { starts: /midge device (?!.*--print-unit)/, works: /is connected/, kind: 'device' },
  { starts: /midge sim /, works: /is connected/ },
  { starts: /midge dev /, works: /is running the new build/, isGlance: true },
  { starts: /midge demo --stay /, works: /The fleet stays up/, isGlance: true },
  { starts: /--follow |curl -N /, works: /^(?!error|curl|\{"code").+\n/, isGlance: true, exit: 143 },
];

const GRANTS = ['report', 'move', 'send:*'];
const IMPORT = /^import .*\n/gm;

/** An agent's source. An example that is not a whole agent becomes the body of its action `run`. */
export function asAgent(text) {
  if (text.includes('export default')) return text;
  return `import { defineAgent } from 'midge-agents';\n${text.match(IMPORT)?.join('') ?? ''}
export default defineAgent({ actions: { async run(ctx) {\n${text.replace(IMPORT, '')}} } });`;
}

/** Does what a reader of one page does. */
export class Reader {
  #lasting = new Set();
  #agents = 0;

  constructor(machine) {
    this.machine = machine;
  }

  /** @param check the commands that try an example which is data, and find it in the file `$EXAMPLE` */
  async follow({ place, language, file, text }, check) {
    if (file) return this.machine.save(file, text);
    if (language === 'sh') return this.runScript(text, place);
    if (language === 'js') return this.#runProgram(text, place);
    if (language === 'ts') return this.#deploy(text, place);
    expect(check, `${place} needs file=NAME, not-run="REASON", or a check in situations.ts`).toBeDefined();
    this.machine.save(`example.${language}`, text);
    return this.runScript(`EXAMPLE=example.${language}\n${check}`, place);
  }

  async runScript(script, place) {
    for (const { command, prints } of commandsOf(script)) {
      const lasting = LASTING.find(({ starts }) => starts.test(`${command} `));
      const { output } = await (lasting ? this.#start(command, lasting, place) : this.machine.run(command, place));
      if (prints) expect(output(), `${place}: ${command}`).toContain(prints);
      if (command.startsWith('kill %')) for (const each of this.#lasting) each.isSignalled = true;
      // The manual's $TOKEN is the join token that was printed last.
      const [token] = /(?<=MIDGE_JOIN=)\S+/.exec(output()) ?? [];
      if (token) await this.machine.run(`TOKEN=${token}`);
    }
  }

  /** Stops all that is running, the latest first. */
  async finish() {
    for (const each of [...this.#lasting].reverse()) await this.#stop(each);
  }

  async #start(command, { works, kind, isGlance, exit = 0 }, place) {
    for (const each of this.#lasting) if (kind && each.kind === kind) await this.#stop(each);
    const isInBackground = command.endsWith('&');
    const started = await this.machine.run(isInBackground ? command : `${command} &`, place);
    const label = `${place}: ${command}`;
    const untilItWorks = async () => {
      const orFailed = new RegExp(`${works.source}|(^|\n)error`);
      await vi.waitFor(() => expect(started.output(), label).toMatch(orFailed), { timeout: 60_000 });
      expect(started.output(), label).toMatch(works);
    };
    const lasting = { ...started, label, kind, exit, untilItWorks };
    this.#lasting.add(lasting);
    // After an `&`, the next line of a pasted script does not wait either.
    if (!isInBackground) await untilItWorks();
    if (isGlance) await this.#stop(lasting);
    return started;
  }

  async #stop(lasting) {
    const { job, output, label, exit, isSignalled, untilItWorks } = lasting;
    this.#lasting.delete(lasting);
    await untilItWorks();
    const { code } = await this.machine.type(`${isSignalled ? '' : `kill ${job};`} wait ${job}`);
    expect(code, `${label}\n${output()}`).toBe(exit);
  }

  async #runProgram(text, place) {
    this.machine.save('example.mjs', text);
    const { output } = await this.machine.run('node example.mjs', place);
    for (const [, prints] of text.matchAll(/\/\/ => (.*)/g)) expect(output(), place).toContain(prints);
  }

  async #deploy(text, place) {
    const name = `example-${++this.#agents}`;
    this.machine.save(`${name}/agent.json`, JSON.stringify({ name, version: '1.0.0', grants: GRANTS }));
    this.machine.save(`${name}/agent.ts`, asAgent(text));
    await this.machine.run(`midge deploy ${name} --key fleet.key --to gateway`, place);
    if (asAgent(text) !== text) await this.machine.run(`midge send ${name}@gateway run`, place);
  }
}
