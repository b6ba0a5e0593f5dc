import { invalid } from '../../protocol/errors.js';

/** The client cannot try one way and then the other, so a mode that would takes TLS. */
const MODES = new Map([
  ['disable', 'disable'],
  ['allow', 'require'],
  ['prefer', 'require'],
  ['require', 'require'],
  ['verify-ca', 'verify-ca'],
  ['verify-full', 'verify-full'],
]);

/**
 * An address whose `sslmode` the client reads as PostgreSQL's own programs do. Left alone, it takes every mode with TLS for
 * `verify-full`, and `sslrootcert=system` for a file. Of two parameters of one name it keeps the later.
 */
export function withSslMode(url: string): string {
  const given = new URLSearchParams(/\?(.*)/s.exec(url)?.[1]);
  const trustsSystem = given.get('sslrootcert') === 'system';
  const typed = given.get('sslmode') ?? (trustsSystem ? 'verify-full' : undefined);
  if (typed === undefined) return url;
  const mode = MODES.get(typed);
  if (!mode) throw invalid(`sslmode: expected one of ${[...MODES.keys()].join(', ')}.`);
  if (trustsSystem && mode !== 'verify-full') throw invalid('sslmode: with sslrootcert=system it must be verify-full.');
  if (mode === 'verify-ca' && !given.get('sslrootcert')) throw invalid('sslmode: verify-ca needs sslrootcert=FILE.');
  return `${url}&uselibpqcompat=true&sslmode=${mode}${trustsSystem ? '&sslrootcert=' : ''}`;
}
