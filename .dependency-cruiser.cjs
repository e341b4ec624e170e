const source = (path) => ({ path, pathNot: '\\.test\\.ts$' });
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('runtime-imports-nothing-above', source('^runtime/'), { path: '^(cli|device|gateway)/' }),
    forbid('device-stands-alone', source('^device/'), { path: '^(cli|gateway)/' }),
    forbid('gateway-stands-alone', source('^gateway/'), { path: '^(cli|device)/' }),
    forbid('runtime-needs-no-node', source('^runtime/(?!platform/node/)'), { dependencyTypes: ['core'] }),
    forbid('runtime-needs-no-nodejs', source('^runtime/(?!platform/node/)'), { path: '^runtime/platform/node/' }),
    forbid('only-the-engine-touches-quickjs', source('^(?!runtime/(engine|platform)/)'), { path: 'quickjs' }),
    forbid('bundles-use-the-public-sdk', source('^firmware-bundles/'), {
      pathNot: '^(firmware-bundles/|runtime/sdk/index\\.ts$)',
    }),
    forbid('no-cycles', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
