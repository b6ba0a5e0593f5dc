import { invalid, RigyardError } from '../../protocol/errors.js';

export interface Address {
  /** With no credentials, since the client quotes it in its warnings. */
  connectionString: string;
  /** For messages. */
  hosts: string;
  credentials: { username: string; password: string };
}

const FORM =
  /^(?:kurrentdb|esdb)(?<discover>\+discover)?:\/\/(?:(?<user>[^:@]*)(?::(?<password>.*))?@)?(?<hosts>[^/?@\s]+)\/*(?:\?(?<options>.*))?$/i;

export const badAddress = (why: string): RigyardError => invalid(`[store] events: ${why}`);

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw badAddress('write a % in the user or password as %25.');
  }
}

export function parseAddress(url: string): Address {
  const { discover, user, password = '', hosts, options = '' } = FORM.exec(url.trim())?.groups ?? {};
  if (!hosts) throw badAddress('expected an address such as kurrentdb://USER:PASSWORD@HOST:2113.');
  const query = options
    .replace(/(?<![/&])[/&]+$/, '')
    .replaceAll(/(?<==)(true|false)(?=&|$)/gi, (word) => word.toLowerCase())
    .replace(/(?<=^|&)tls=/i, 'tls=');
  if (!user && new URLSearchParams(query).get('tls') !== 'false')
    throw badAddress('it needs USER:PASSWORD@ before the host, or ?tls=false for a server that runs insecure.');
  return {
    connectionString: `kurrentdb${discover?.toLowerCase() ?? ''}://${hosts}${query && `?${query}`}`,
    hosts,
    credentials: { username: decoded(user ?? ''), password: decoded(password) },
  };
}
