import type { Refusal } from '../runtime/link/greetings.ts';

const NEW_TOKEN = 'Get a new one with `midge enroll NAME`.';

/** What to tell a device's owner when the gateway refuses it. */
export const EXPLANATIONS: Record<Refusal, string> = {
  unknown: `the gateway does not know this device or its join token. ${NEW_TOKEN}`,
  spent: `this join token has been used already, as often as it may be. ${NEW_TOKEN}`,
  expired: `this join token has expired. ${NEW_TOKEN}`,
  removed:
    'this device has been removed from the fleet. To bring it back, give it a new token from `midge enroll NAME`.',
  cloned:
    'another device is using this key: one data folder is a copy of the other. Enrol this device with a new folder.',
  'name-taken': 'the fleet already has a device of this name. Start again with another --name.',
  protocol: 'the gateway does not speak this release of the protocol. Upgrade the older of the two.',
};
