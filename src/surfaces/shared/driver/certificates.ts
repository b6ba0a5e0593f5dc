import { readFileSync } from 'node:fs';
import { GUEST_CA_BUNDLE } from '../../../plugin/guest-side.js';

/** Each of the server's CAs, as PEM. */
export function guestCertificates(): string[] {
  return readFileSync(GUEST_CA_BUNDLE, 'utf8').match(/-----BEGIN[^-]+-----[^-]+-----END[^-]+-----/g) ?? [];
}
