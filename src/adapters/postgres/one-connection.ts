import type pg from 'pg';
import { messageOf, RigyardError } from '../../protocol/errors.js';
import { Connections } from './connection.js';

/** The first that matches what the client or the database said. */
const REMEDIES: [RegExp, string][] = [
  [/password/i, 'Give the right password in PGPASSWORD, or in the address.'],
  [/altnames|does not match/i, 'In its address, use the host name that is in its certificate.'],
  [/certificate/i, 'For a private authority, add &sslrootcert=FILE to the address.'],
  [/no encryption|SSL off/i, 'If it takes only TLS, add ?sslmode=verify-full to the address.'],
];

/** For the start of a server or a command, where a database that cannot be used is a fault of the set-up, and no outage. */
export async function withOneConnection<T>(url: string, work: (client: pg.Client) => Promise<T>): Promise<T> {
  const connections = new Connections(url);
  try {
    await connections.requireOwnSessions();
    const client = await connections.connect();
    const result = await work(client);
    await client.end();
    return result;
  } catch (error) {
    if (error instanceof RigyardError) throw error;
    const why = messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\.$/, '');
    const remedy = REMEDIES.find(([sign]) => sign.test(why))?.[1] ?? 'Check its address and login.';
    throw new RigyardError('unavailable', `The PostgreSQL database cannot be used: ${why}. ${remedy}`);
  } finally {
    connections.breakAll();
  }
}
