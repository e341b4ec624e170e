import { expect, test } from 'vitest';
import { Client, ForeignReply, newIdempotencyKey } from './client.ts';

/** Answers every request with one response, and keeps the latest request. */
class FakeClient extends Client {
  constructor(respond = () => Response.json({})) {
    super();
    this.respond = respond;
  }

  exchange(request, read) {
    this.request = request;
    return read(this.respond());
  }
}

test('path parameters are escaped, and the other fields make the query', async () => {
  const api = new FakeClient();
  await api.get('telemetry/:device/:name', {
    device: 'a@b',
    name: 'x/:y ?#%',
    since: 'a&b',
    until: undefined,
    wait: 5,
  });
  expect(api.request).toEqual({
    method: 'GET',
    url: 'v1/telemetry/a@b/x%2F%3Ay%20%3F%23%25?since=a%26b&wait=5',
    headers: {},
    wait: 5,
  });
});

test('a post has its other fields as JSON, with bytes, and its idempotency key', async () => {
  const [api, idempotencyKey] = [new FakeClient(), newIdempotencyKey()];
  await api.call('POST', 'nodes/:node/space/item', { node: 'pi', value: Uint8Array.of(1) }, { idempotencyKey });
  expect(api.request).toMatchObject({
    url: 'v1/nodes/pi/space/item',
    headers: { 'content-type': 'application/json', 'idempotency-key': expect.stringMatching(/^[\da-f]{32}$/) },
    body: '{"value":{"$bytes":"AQ=="}}',
  });
});

test("Midge's errors keep their code, and a reply that is not JSON is told apart", async () => {
  const answered = (response) => new FakeClient(() => response).get('alerts');
  await expect(answered(Response.json({ id: 1 }, { status: 201 }))).resolves.toEqual({ id: 1 });
  const denied = { code: 'denied', message: 'no.' };
  await expect(answered(Response.json(denied, { status: 403 }))).rejects.toMatchObject({ ...denied, status: 403 });
  await expect(answered(Response.json({}, { status: 503 }))).rejects.toMatchObject({ code: 'unreachable' });
  await expect(answered(new Response('<h1>', { status: 502 }))).rejects.toBeInstanceOf(ForeignReply);
});

test('a download is handed over unread with its name, and an error is not saved as the file', async () => {
  const download = (response) =>
    new FakeClient(() => response).download('backup', async (file, name) => [name, await file.text()]);
  const headers = { 'content-disposition': 'attachment; filename="midge.backup"' };
  await expect(download(new Response('bytes', { headers }))).resolves.toEqual(['midge.backup', 'bytes']);
  await expect(download(Response.json({ code: 'denied' }, { status: 403 }))).rejects.toMatchObject({ code: 'denied' });
});
