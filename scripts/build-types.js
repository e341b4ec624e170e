// Writes one file of declarations for each entry point. It takes in the types that it uses of libraries, since those are
// bundled and not installed.
import { rollup } from 'rollup';
import { dts } from 'rollup-plugin-dts';

/** @param entryPoints each output's name, without its extension, and its source */
export async function buildTypes(entryPoints) {
  for (const [name, input] of Object.entries(entryPoints)) {
    const plugins = [dts({ respectExternal: true, compilerOptions: { noCheck: true } })];
    const types = await rollup({ input, external: /^node:/, plugins });
    await types.write({ file: `dist/${name}.d.ts` });
  }
}
