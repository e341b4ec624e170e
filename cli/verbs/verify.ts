import { within } from '../../runtime/base/errors.ts';
import { toJson } from '../../runtime/encoding/json.ts';
import { readBundleFile } from '../building/bundle-source.ts';
import { collect } from '../options/common.ts';
import { printOne } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

export const verify: Verb = (program) =>
  program
    .verb('verify <bundle>', "check a bundle's signature", 'midge verify counter.midge --trust fleet.key.pub')
    .requiredOption(
      '--trust <file>',
      'a public key that may have signed it, or a trust file that goes on from one; may be repeated',
      collect,
    )
    .option('--json', 'print the manifest as JSON')
    .action(async (file: string, options: { trust: string[]; json?: true }) => {
      const { verifyBundle } = await import('../../runtime/bundle/bundle.ts');
      const { fingerprintOf } = await import('../../runtime/bundle/signed.ts');
      const { readTrust } = await import('../trust/trust-file.ts');
      const trust = readTrust(options.trust);
      const { bytes } = readBundleFile(file);
      const { id, publisher, manifest } = within(file, () => verifyBundle(bytes, trust));
      const signedBy = fingerprintOf(publisher);
      const { name, version, grants } = manifest;
      const summary = `${file}: ${name} ${version}, signed by ${signedBy}. Grants: ${grants.join(', ') || 'none'}.`;
      printOne(toJson({ ...manifest, id, signedBy, bytes: bytes.length }), options, () => summary);
    });
