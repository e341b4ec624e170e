import { startDevice } from '../../../device/daemon.ts';
import { PI } from '../../../runtime/base/profiles.ts';
import { parseJoinToken } from '../../../runtime/link/join-token.ts';
import { slowDownDisk } from '../slow-disk.js';

const { token, mqtt, data, flush } = JSON.parse(process.argv[2]);
slowDownDisk(flush);
const links = [{ kind: 'mqtt', address: mqtt }];
await startDevice({ data, links, profile: PI, token: parseJoinToken(token), onLog() {}, onRejected: console.error });
