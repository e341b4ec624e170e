import { existsSync, realpathSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, resolve } from 'node:path';
import { type BuildFailure, build, type Metafile, type Plugin } from 'esbuild';
import { MidgeError } from '../../runtime/base/errors.ts';
import { PACKAGE_ROOT } from '../../runtime/platform/node/package-root.ts';
import { REGISTER } from '../../runtime/sdk/abi.ts';

const ENTRY_FILES = ['agent.ts', 'agent.js'];
const WRAPPER = '<bundle>';
const SDK = join(PACKAGE_ROOT, 'dist/sdk.js');

/** One of the agent's own files, or a whole package, and how much of the bundle's code it is. */
export interface Part {
  readonly name: string;
  readonly isPackage: boolean;
  readonly bytes: number;
}

const resolveImports: Plugin = {
  name: 'midge',
  setup({ onResolve }) {
    onResolve({ filter: /^midge-agents$/ }, () => ({ path: SDK }));
    // A bare name such as `buffer` may be an installed package, so only `node:` is refused here.
    onResolve({ filter: /^node:/ }, ({ path }) => ({ errors: [{ text: noNodeModules(path) }] }));
  },
};

const noNodeModules = (name: string): string =>
  `an agent cannot import "${name}": it runs in QuickJS, which has none of Node's modules`;

/** Bundles an agent's files into one script. The same files give the same bytes, wherever they are. */
export async function compile(folder: string): Promise<{ code: string; sourceMap: string; parts: Part[] }> {
  const entry = ENTRY_FILES.find((file) => existsSync(join(folder, file)));
  if (!entry) throw new MidgeError('not-found', `${folder} has no agent.ts or agent.js. Start one with: midge new DIR`);
  const root = realpathSync(folder);
  const { outputFiles, metafile } = await build({
    stdin: { contents: `import agent from './${entry}'; ${REGISTER}(agent);`, resolveDir: root, sourcefile: WRAPPER },
    absWorkingDir: root,
    outfile: 'bundle.js',
    write: false,
    metafile: true,
    bundle: true,
    format: 'iife',
    target: 'es2023',
    // Identifiers stay, so that a small change to the source is a small change to the bundle.
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: 'none',
    sourcemap: 'external',
    sourcesContent: false,
    tsconfigRaw: {},
    logLevel: 'silent',
    plugins: [resolveImports],
  }).catch((failure: BuildFailure) => {
    const problem = explain(failure, folder, entry);
    throw problem ? new MidgeError('bad-input', problem) : failure;
  });
  const [sourceMap = '', code = ''] = ['.map', '.js'].map(
    (ending) => outputFiles.find(({ path }) => path.endsWith(ending))?.text,
  );
  return { code, sourceMap, parts: partsIn(metafile, root) };
}

/** Largest first. */
function partsIn({ outputs }: Metafile, root: string): Part[] {
  const parts = new Map<string, Part>();
  for (const [file, { bytesInOutput }] of Object.entries(outputs['bundle.js']?.inputs ?? {})) {
    if (file === WRAPPER || bytesInOutput === 0) continue;
    const inPackage =
      resolve(root, file) === SDK ? 'midge-agents' : /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file)?.[1];
    const name = inPackage ?? file;
    parts.set(name, { name, isPackage: inPackage !== undefined, bytes: (parts.get(name)?.bytes ?? 0) + bytesInOutput });
  }
  return [...parts.values()].sort((a, b) => b.bytes - a.bytes);
}

function explain(failure: BuildFailure, folder: string, entry: string): string | undefined {
  const [first] = failure.errors ?? [];
  if (!first?.location) return undefined;
  const { file, line, column, lineText } = first.location;
  if (file === WRAPPER)
    return `${join(folder, entry)} has no default export. Write: export default defineAgent({ ... })`;
  return `${join(folder, file)}:${line}:${column + 1}: ${withNextStep(first.text)}\n  ${lineText.trim().slice(0, 120)}`;
}

function withNextStep(problem: string): string {
  if (problem.startsWith('Top-level await')) return 'an agent cannot await at the top level. Move this into a handler';
  const missing = /^Could not resolve "([^./].*)"$/.exec(problem)?.[1];
  if (!missing) return problem;
  return isBuiltin(missing) ? noNodeModules(missing) : `${problem}. Install it with npm in the agent's folder`;
}
