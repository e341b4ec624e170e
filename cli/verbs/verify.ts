import { within } from '../../runtime/base/errors.ts';
import { toJson } from '../../runtime/encoding/json.ts';
import { readBundleFile } from '../building/bundle-source.ts';
import { collect } from '../options/common.ts';
import { print, printJson } from '../terminal/output.ts';
import { type Verb, verb } from './verb.ts';

export const verify: Verb = (program) =>
  verb(program, 'verify <bundle>', "check a bundle's signature", 'midge verify counter.midge --trust fleet.key.pub')
    .requiredOption(
      '--trust <file>',
      'a public key that may have signed it, or a trust file that goes on from one; may be repeated',
      collect,
    )
    .option('--json', 'print the manifest as JSON')
    .action(async (file: string, options: { trust: string[]; json?: true }) => {
      const [{ verifyBundle }, { fingerprintOf }, { readTrust }] = await Promise.all([
        import('../../runtime/bundle/bundle.ts'),
        import('../../runtime/bundle/signed.ts'),
        import('../trust/trust-file.ts'),
      ]);
      const trust = readTrust(options.trust);
      const { bytes } = readBundleFile(file);
      const { id, publisher, manifest } = within(file, () => verifyBundle(bytes, trust));
      const signedBy = fingerprintOf(publisher);
      if (options.json) printJson(toJson({ ...manifest, id, signedBy, bytes: bytes.length }));
      else
        print(
          `${file}: ${manifest.name} ${manifest.version}, signed by ${signedBy}. Grants: ${manifest.grants.join(', ') || 'none'}.`,
        );
    });
