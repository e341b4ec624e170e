import { toJsonSchema } from '@valibot/to-json-schema';
import type { Route } from '../runtime/node/api.ts';
import { RELEASE } from '../runtime/release.ts';

const PARAMETER = /:(\w+)/g;

const ERROR = {
  description: 'The cause, and the next step.',
  content: {
    'application/json': {
      schema: {
        type: 'object',
        required: ['code', 'message'],
        properties: { code: { type: 'string' }, message: { type: 'string' } },
      },
    },
  },
};

/** An OpenAPI 3.1 description, made from the same schemas that check each call. */
export function describeApi(routes: readonly Route[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const path = route.path.replace(PARAMETER, '{$1}');
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Midge gateway', version: RELEASE },
    paths,
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } }, responses: { error: ERROR } },
  };
}

function operationOf({ method, path, needs, schema }: Route): object {
  // Checks that JSON Schema cannot express are left out, and still made.
  const { properties = {}, required = [] } = toJsonSchema(schema, {
    target: 'draft-2020-12',
    typeMode: 'input',
    errorMode: 'ignore',
  });
  const inPath = [...path.matchAll(PARAMETER)].map(([, name]) => name);
  const [inUrl, inBody] = [true, false].map((isInUrl) =>
    Object.entries(properties).filter(([name]) => (method !== 'POST' || inPath.includes(name)) === isInUrl),
  ) as [[string, unknown][], [string, unknown][]];
  const body = {
    type: 'object',
    properties: Object.fromEntries(inBody),
    required: required.filter((name) => !inPath.includes(name)),
    additionalProperties: false,
  };
  return {
    operationId:
      method.toLowerCase() + path.replace('/v1', '').replace(/\W+(\w)/g, (_, letter: string) => letter.toUpperCase()),
    security: needs.length > 0 ? needs.map((action) => ({ token: [action] })) : [{ token: [] }],
    parameters: inUrl.map(([name, field]) => ({
      name,
      in: inPath.includes(name) ? 'path' : 'query',
      required: required.includes(name),
      schema: field,
    })),
    ...(inBody.length > 0 && { requestBody: { content: { 'application/json': { schema: body } } } }),
    responses: { 200: { description: 'It is done, or accepted.' }, default: { $ref: '#/components/responses/error' } },
  };
}
