import { PHONE_PREFIX } from '../../../runtime/link/socket-path.ts';
import type { WebApp } from '../../core/api/pages.ts';

export const PHONE_APP: WebApp = {
  name: 'phone',
  prefix: PHONE_PREFIX,
  allows: { 'script-src': "'wasm-unsafe-eval'", 'worker-src': "'self'" },
};

/** Tells a phone's user how to trust the gateway's certificate authority. */
export const SETUP_APP: WebApp = { name: 'phone-setup', prefix: '/' };
