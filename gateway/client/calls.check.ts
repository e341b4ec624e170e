import type { GatewayApi, Json, NodeAnswers } from './calls.ts';
import type { Client, Reply } from './client.ts';

/* A test for the compiler: `npm run typecheck` fails if a line that is marked as an error compiles. It is never run. */

type Same<A, B> = [A, B] extends [B, A] ? true : false;
const holds = <_ extends true>(): void => undefined;

export async function checkCalls(api: Client<GatewayApi, Reply>): Promise<void> {
  await api.get('alerts');
  await api.get('reports', { acknowledged: false, limit: 10 });
  await api.call('POST', 'rollouts/:id/pause', { id: 1 });

  // @ts-expect-error: no such path
  await api.get('alarms');
  // @ts-expect-error: the path has no such method
  await api.call('DELETE', 'alerts');
  // @ts-expect-error: a path parameter is missing
  await api.get('reports/:number');
  // @ts-expect-error: a required field is missing
  await api.call('POST', 'reports/:number/replies', { number: 1 });
  // @ts-expect-error: a field has the wrong type
  await api.get('reports', { order: 'random' });
  // @ts-expect-error: a body has no text for a boolean
  await api.call('POST', 'devices', { name: 'pi', replace: 'true' });
  // @ts-expect-error: no such field
  await api.get('alerts', { since: 0 });
  const query = { after: 0, since: 0 };
  // @ts-expect-error: no such field, in a variable
  await api.get('alerts', query);
  // @ts-expect-error: the call takes no fields
  await api.get('tokens', { after: 0 });

  const [alert] = await api.get('alerts');
  alert?.text satisfies string | undefined;
  // @ts-expect-error: the result has no such field
  alert?.title;

  (await api.call('POST', 'removals', { name: 'pump', to: 'all' })).id;
  (await api.call('POST', 'removals', { name: 'pump', to: 'all', dryRun: true as const })).newer;
  // @ts-expect-error: a preview has no id
  (await api.call('POST', 'removals', { name: 'pump', to: 'all', dryRun: true as const })).id;

  await api.download('backup', (reply) => reply.text());
  // @ts-expect-error: a `Download` is not JSON
  await api.get('backup');
  // @ts-expect-error: JSON is not a `Download`
  await api.download('alerts', (reply) => reply.text());
  // @ts-expect-error: a `Located` with 307 is a redirect
  await api.get('agents/:address', { address: 'scout@pi' });
}

// A `Located` with 201 comes as its body.
holds<Same<GatewayApi['POST']['agents']['result'], GatewayApi['GET']['agents/:address/attributes']['result']>>();

holds<Same<Json<{ key: Uint8Array }>, { key: { $bytes: string } }>>();
holds<Same<Json<{ unit: string | undefined }>, { unit?: string }>>();
holds<Same<Json<(number | undefined)[]>, (number | null)[]>>();
holds<Same<Json<[number, string]>, [number, string]>>();
holds<keyof NodeAnswers extends keyof GatewayApi['GET'] | keyof GatewayApi['POST'] ? true : false>();
