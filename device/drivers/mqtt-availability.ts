import type { MqttClient } from 'mqtt';
import type { Wire } from './kit/driver.ts';

/* Whether the thing behind a topic is there, as Zigbee2MQTT and Tasmota tell it. */

/** Both say "online" before they subscribe, and so miss what is sent at once. It is sent again after each of these. */
const REPEAT_AFTER = [1000, 10_000];

export interface Source {
  readonly topic: string;
  /** `false` follows none, not even the usual ones. */
  readonly availability: readonly string[] | false | undefined;
}

/** The topics that can say "offline" of a source. */
export function availabilityTopics({ topic, availability }: Source): string[] {
  if (availability === false) return [];
  const topics = availability ?? usualTopics(topic);
  // When Zigbee2MQTT itself dies, its devices' topics still say "online".
  const bridges = topics.flatMap((one) => /^[^/]+(?=\/.+\/availability$)/.exec(one)?.[0].concat('/bridge/state') ?? []);
  return [...new Set([...bridges, ...topics])].filter((one) => one !== topic);
}

function usualTopics(topic: string): string[] {
  const [, tasmota] = /^(?:cmnd|stat|tele)\/(.+)\/[^/]+$/.exec(topic) ?? [];
  const [, zigbee] = /^(zigbee2mqtt[^/]*\/.+?)(?:\/(?:set(?:\/.+)?|availability))?$/.exec(topic) ?? [];
  return tasmota ? [`tele/${tasmota}/LWT`] : zigbee ? [`${zigbee}/availability`] : [];
}

/**
 * Tells the wire each time that the source goes offline or comes online. Resolves once its present state is known.
 * @param onOnline for what else must be sent again then
 */
export async function followAvailability(
  client: MqttClient,
  source: Source,
  wire: Wire,
  onOnline?: () => void,
): Promise<void> {
  const topics = availabilityTopics(source);
  const offline = new Set<string>();
  let repeats: NodeJS.Timeout[] = [];
  const cancelRepeats = (): void => repeats.forEach(clearTimeout);
  const announce = (): void => {
    wire.online();
    onOnline?.();
  };
  client.on('close', cancelRepeats).on('message', (from, payload, { retain }) => {
    if (!topics.includes(from)) return;
    if (/offline/i.test(payload.toString())) offline.add(from);
    // Ignore a retained "online". A fresh one with no "offline" before it means that the source has restarted.
    else if (!offline.delete(from) && retain) return;
    cancelRepeats();
    const cause = topics.find((topic) => offline.has(topic));
    if (cause) return wire.offline(`${cause} says that it is offline`);
    announce();
    repeats = REPEAT_AFTER.map((wait) => setTimeout(announce, wait));
  });
  for (const topic of topics)
    await subscribe(client, topic).catch((error) => {
      // One that the settings do not name may be outside the broker's access rules.
      if ((source.availability || []).includes(topic)) throw error;
    });
  // Retained messages follow the answer to a subscription. They have come once a later request has been answered.
  if (topics.length > 0) await client.unsubscribeAsync(source.topic);
}

export async function subscribe(client: MqttClient, topic: string): Promise<void> {
  await client.subscribeAsync(topic).catch(() => {
    throw new Error(`the broker would not subscribe to ${topic}. Check its access rules`);
  });
}
