// Restores, calls and snapshots a second, with the module compiled once, as its README advises.
import { readFileSync } from 'node:fs';
import { QuickJS } from 'quickjs-wasi';
import { rateOf } from '../bench/measuring.js';
import { defineTrial } from '../bench/trial.js';
import { checkReply, PLAIN_COUNTER, requestTo } from '../bench/workload.js';

/** 10,000 snapshots would take gigabytes. Going round fewer can only be faster. */
const AGENTS = 100;

await defineTrial(async () => {
  const wasm = await WebAssembly.compile(readFileSync(new URL(import.meta.resolve('quickjs-wasi/quickjs.wasm'))));
  const first = await QuickJS.create({ wasm });
  first.evalCode(PLAIN_COUNTER).dispose();
  const snapshots = Array(AGENTS).fill(first.snapshot());
  let number = 0;
  return rateOf(async () => {
    const index = number++ % AGENTS;
    const vm = await QuickJS.restore(snapshots[index], { wasm });
    const handle = vm.global.getProp('handle');
    const request = vm.hostToHandle(requestTo(`counter-${index}@bench`, number));
    checkReply(vm.callFunction(handle, vm.undefined, request).consume((reply) => vm.dump(reply)));
    request.dispose();
    handle.dispose();
    snapshots[index] = vm.snapshot();
    vm.dispose();
    return 1;
  });
});
