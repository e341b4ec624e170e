import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { toJsonSchema } from '@valibot/to-json-schema';
import { RELEASE } from '../../../runtime/base/release.ts';
import type { Route } from '../../../runtime/node/api/route.ts';
import { PACKAGE_ROOT } from '../../../runtime/platform/node/package-root.ts';

/** What the build has read from the routes' comments and types, which are gone at run time. */
interface Described {
  /** By method and path, such as `GET /v1/devices`. */
  readonly routes: Readonly<Record<string, Description | undefined>>;
  readonly schemas: object;
}

interface Description {
  readonly summary: string;
  readonly responses: object;
}

const OVERVIEW =
  'Spans of time are in milliseconds, and `wait` holds an answer back for that long or until there is news. ' +
  'Bundles and signed documents are in base64, and bytes within content or state are `{ "$bytes": "BASE64" }`.';

const IDEMPOTENCY_KEY = {
  name: 'Idempotency-Key',
  in: 'header',
  required: false,
  description: 'A repeat with the same key within a day runs nothing, and gets the first answer.',
  schema: { type: 'string', pattern: '^[\\w-]{8,64}$' },
};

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

/** An OpenAPI 3.1 description, made from the schemas that check each call and the types of their answers. */
export function describeApi(routes: readonly Route[]): object {
  const described: Described = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'dist/routes.json'), 'utf8'));
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const path = route.path.replace(PARAMETER, '{$1}');
    const operation = operationOf(route, described.routes[`${route.method} ${route.path}`]);
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operation };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Midge gateway', version: RELEASE, description: OVERVIEW },
    paths,
    components: {
      schemas: described.schemas,
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      responses: { error: ERROR },
    },
  };
}

function operationOf({ method, path, needs, schema }: Route, description: Description | undefined): object {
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
  const parameters = inUrl.map(([name, field]) => ({
    name,
    in: inPath.includes(name) ? 'path' : 'query',
    required: required.includes(name),
    schema: field,
  }));
  return {
    operationId:
      method.toLowerCase() + path.replace('/v1', '').replace(/\W+(\w)/g, (_, letter: string) => letter.toUpperCase()),
    summary: description?.summary,
    security: needs.length > 0 ? needs.map((action) => ({ token: [action] })) : [{ token: [] }],
    parameters: method === 'GET' ? parameters : [...parameters, IDEMPOTENCY_KEY],
    ...(inBody.length > 0 && { requestBody: { content: { 'application/json': { schema: body } } } }),
    responses: { ...description?.responses, default: { $ref: '#/components/responses/error' } },
  };
}
