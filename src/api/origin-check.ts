import { isIP } from 'node:net';
import { forbidden } from '../protocol/errors.js';

export interface AllowedCallers {
  /** Names, beside `localhost` and addresses, under which the server may be reached. */
  hosts: readonly string[];
  /** Web pages, beside the server's own, that may call it. */
  origins: readonly string[];
}

/**
 * Refuses a web page that has pointed its own name at this server, and any page but the server's own. An address cannot
 * be pointed elsewhere, so it always passes. Guests' pages are on `localhost` too, so an origin's port counts.
 */
export function checkOrigin({ host = '', origin }: { host?: string; origin?: string }, allowed: AllowedCallers): void {
  const own = /^[\w.:[\]-]+$/.test(host) ? URL.parse(`http://${host}`) : null;
  const name = own?.hostname.replace(/\.$/, '') ?? '';
  if (name !== 'localhost' && !isIP(name.replace(/^\[|\]$/g, '')) && !allowed.hosts.includes(name)) {
    throw forbidden(
      `This server does not answer to the Host "${host.slice(0, 200)}". The owner can add it to [server] hosts in settings.toml.`,
    );
  }
  if (origin === undefined) return;
  const page = URL.parse(origin);
  if (page && (page.host === own?.host || allowed.origins.includes(page.origin))) return;
  throw forbidden(
    `Pages from the Origin "${origin.slice(0, 200)}" may not call this server. The owner can add it to [server] origins in settings.toml.`,
  );
}
