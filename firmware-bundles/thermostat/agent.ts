import { alert, type Context, defineAgent } from 'midge-agents';

type State = { target: number; heating: boolean };
/** In °C. The heater switches when the room is `hysteresis` away from the target, so that it does not chatter. */
type Config = { hysteresis: number; lowest: number; highest: number };
type Thermostat = Context<State, Config>;
type Status = State & { temperature: number | null };

const CHECK_EVERY = 5_000;
/** One bad reading is no cause for alarm. */
const ALERT_AFTER = 60_000;
/** No air on Earth has been colder. Broken sensors give such numbers as -127, -999 and -3274.8. */
const COLDEST_AIR = -90;

let isBlind = false;

function readTemperature(ctx: Thermostat): number | null {
  try {
    const sample = ctx.io.read('temperature');
    // A `lowest` below that means that the sensor is not measuring air.
    const isPossible = sample > COLDEST_AIR || ctx.config.lowest <= COLDEST_AIR;
    return typeof sample === 'number' && isPossible ? sample : null;
  } catch {
    return null;
  }
}

function control(ctx: Thermostat): Status {
  const { state, config } = ctx;
  const temperature = readTemperature(ctx);
  // With no reading, the safe thing is not to heat.
  if (temperature === null || temperature >= state.target + config.hysteresis) state.heating = false;
  else if (temperature <= state.target - config.hysteresis) state.heating = true;
  ctx.io.write('heater', state.heating);
  if (temperature === null && !isBlind) ctx.after('blind', ALERT_AFTER);
  if (temperature !== null && isBlind) ctx.cancel('blind');
  isBlind = temperature === null;
  return { ...state, temperature };
}

const statusOf = (ctx: Thermostat): Status => ({ ...ctx.state, temperature: readTemperature(ctx) });

export default defineAgent<State, Config>({
  state: { target: 20, heating: false },

  start(ctx) {
    // As text, "0.5" would be joined to the target and not added to it, and the heater would never go off.
    for (const key of ['hysteresis', 'lowest', 'highest'] as const) {
      if (typeof ctx.config[key] !== 'number') throw new Error(`config.${key} must be a number.`);
    }
    ctx.every('check', CHECK_EVERY);
    isBlind = false;
    control(ctx);
  },

  inputs: { temperature: control },

  timers: {
    check: control,
    blind(ctx) {
      if (readTemperature(ctx) === null) alert(ctx, 'The temperature cannot be read, so the heater is off.');
    },
  },

  actions: {
    setTarget(ctx, { celsius }: { celsius: unknown }) {
      const { lowest, highest } = ctx.config;
      if (typeof celsius !== 'number' || celsius < lowest || celsius > highest) {
        throw new Error(`celsius must be a number from ${lowest} to ${highest}.`);
      }
      ctx.state.target = celsius;
      return control(ctx);
    },
    status: statusOf,
  },

  on: {
    'query-ref'(ctx, message) {
      ctx.reply(message, 'inform', statusOf(ctx));
    },
  },
});
