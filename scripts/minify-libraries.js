import { readFile } from 'node:fs/promises';
import { transform } from 'esbuild';

/**
 * An esbuild plugin that shortens the local names in libraries, which saves a megabyte. Midge's own names stay, for stack
 * traces and for the code that is handed to QuickJS as text.
 */
export const minifyLibraries = {
  name: 'minify-libraries',
  setup(esbuild) {
    esbuild.onLoad({ filter: /[\\/]node_modules[\\/].*\.[cm]?js$/ }, async ({ path }) => {
      const { code } = await transform(await readFile(path), { minifyIdentifiers: true, minifySyntax: true });
      return { contents: code };
    });
  },
};
