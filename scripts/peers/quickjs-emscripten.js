// Calls a second with handles in and `dump` out, as its README shows. No limits, no rollback and no saved state.
import { getQuickJS } from 'quickjs-emscripten';
import { rateOf } from '../bench/measuring.js';
import { defineTrial } from '../bench/trial.js';
import { checkReply, PLAIN_COUNTER, requestTo } from '../bench/workload.js';

const CALLS = 1000;
const vm = (await getQuickJS()).newContext();

function toHandle(value) {
  if (typeof value === 'string') return vm.newString(value);
  if (typeof value === 'number') return vm.newNumber(value);
  const handle = Array.isArray(value) ? vm.newArray() : vm.newObject();
  for (const key in value) toHandle(value[key]).consume((part) => vm.setProp(handle, key, part));
  return handle;
}

await defineTrial(() => {
  vm.unwrapResult(vm.evalCode(PLAIN_COUNTER)).dispose();
  const handle = vm.getProp(vm.global, 'handle');
  return rateOf(() => {
    for (let number = 0; number < CALLS; number++) {
      const request = toHandle(requestTo('counter-0@bench', number));
      checkReply(vm.unwrapResult(vm.callFunction(handle, vm.undefined, request)).consume(vm.dump));
      request.dispose();
    }
    return CALLS;
  });
});
