// Checks which way imports point, those of types included. Tests may import anything.
import { existsSync } from 'node:fs';
import { cruise } from 'dependency-cruiser';
import { findFolderCycles } from './folder-cycles.js';

const SOURCES = ['cli', 'device', 'firmware-bundles', 'gateway', 'runtime'];
const KERNEL = /^runtime\/(?!features\/|platform\/|authoring\/)/;

/** What is wrong if a file that matches the first pattern imports one that matches the second. */
const RULES = [
  ['the kernel imports no feature or platform', KERNEL, /^runtime\/(features|platform|authoring)\//],
  ["the gateway's core imports none of its features", /^gateway\/core\//, /^gateway\/features\//],
  ['the runtime imports nothing above it', /^runtime\//, /^(cli|device|gateway)\//],
  ['a device stands alone', /^device\//, /^(cli|gateway)\//],
  ['a gateway stands alone', /^gateway\//, /^(cli|device)\//],
  [
    'only its Node platform ties the runtime to Node',
    /^runtime\/(?!platform\/node\/)/,
    /^(node:|runtime\/platform\/node\/)/,
  ],
  ['only the engine touches QuickJS', /^(?!runtime\/(engine|platform)\/)/, /quickjs/],
  [
    'shipped agents use only the public SDK',
    /^firmware-bundles\//,
    /^(?!firmware-bundles\/|runtime\/authoring\/index\.ts$)/,
  ],
];

const { output } = await cruise(
  SOURCES.filter(existsSync),
  {
    exclude: '\\.test\\.[jt]s$',
    doNotFollow: 'node_modules',
    tsPreCompilationDeps: true,
    validate: true,
    ruleSet: {
      forbidden: [{ name: 'cycle', from: {}, to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } } }],
      options: { tsConfig: { fileName: 'tsconfig.json' } },
    },
  },
  { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
);
const imports = output.modules.flatMap(({ source, dependencies }) =>
  dependencies.map(({ resolved, coreModule }) => [source, coreModule ? `node:${resolved}` : resolved]),
);
const describe = (pairs) => pairs.map(([from, to]) => `\n  ${from} → ${to}`).join('');

const faults = [
  ...RULES.flatMap(([rule, from, to]) => {
    const broken = imports.filter((pair) => from.test(pair[0]) && to.test(pair[1]));
    return broken.length > 0 ? [`Against the rule that ${rule}:${describe(broken)}`] : [];
  }),
  ...findFolderCycles(imports).map((cycle) => `A cycle between folders:${describe(cycle)}`),
  ...output.summary.violations.map(({ from, to }) => `A cycle between files:${describe([[from, to]])}`),
];
console.log(faults.join('\n') || `${imports.length} imports point the right way.`);
process.exitCode = faults.length > 0 ? 1 : 0;
