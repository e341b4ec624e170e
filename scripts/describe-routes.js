import { STATUS_CODES } from 'node:http';
import ts from 'typescript';
import { JsonSchemas, membersOf } from './json-schemas.js';

const ROUTE_FILES = ['gateway', 'runtime']
  .flatMap((folder) => ts.sys.readDirectory(folder, ['.ts']))
  .filter((file) => /\broute\(\s*'[A-Z]+',/.test(ts.sys.readFile(file)) && !file.endsWith('.test.ts'));

/** Reads each `route(...)` of the gateway's: the comment above it, and the type that its handler returns. */
export function describeRoutes() {
  const { compilerOptions } = ts.readConfigFile('tsconfig.json', ts.sys.readFile).config;
  const program = ts.createProgram(ROUTE_FILES, ts.convertCompilerOptionsFromJson(compilerOptions, '.').options);
  const checker = program.getTypeChecker();
  const schemas = new JsonSchemas(checker);
  const routes = {};
  const visit = (node) => {
    if (!ts.isCallExpression(node) || node.expression.getText() !== 'route') return ts.forEachChild(node, visit);
    const [method, path, , , handler] = node.arguments;
    const [signature] = checker.getTypeAtLocation(handler).getCallSignatures();
    const responses = responsesOf(checker.getAwaitedType(signature.getReturnType()), schemas);
    for (const each of textsOf(path, checker))
      routes[`${method.text} ${each}`] = { summary: commentOn(node), responses };
  };
  for (const file of ROUTE_FILES) visit(program.getSourceFile(file));
  return { routes, schemas: schemas.named };
}

const commentOn = (node) => /\/\*\* (.*) \*\/\s*$/.exec(node.getFullText().slice(0, node.getLeadingTriviaWidth()))?.[1];

/** A template stands for one text for each word that its placeholders can be. */
function textsOf(node, checker) {
  if (!ts.isTemplateExpression(node)) return [node.text];
  return node.templateSpans.reduce(
    (starts, { expression, literal }) =>
      membersOf(checker.getTypeAtLocation(expression)).flatMap(({ value }) =>
        starts.map((start) => start + value + literal.text),
      ),
    [node.head.text],
  );
}

function responsesOf(type, schemas) {
  const response = (status, content, headers) => ({
    [status]: { description: STATUS_CODES[status], headers, content },
  });
  const json = (body) => ({ 'application/json': { schema: schemas.of(body) } });
  const [first, second] = type.typeArguments ?? [];
  switch (type.symbol?.name) {
    case 'Download':
      return response(200, Object.fromEntries(membersOf(first).map(({ value = '*/*' }) => [value, {}])));
    case 'Located':
      return response(first.value, json(second), { Location: { schema: { type: 'string' } } });
    default:
      return response(200, json(type));
  }
}
