import { hkdfSync } from 'node:crypto';
import type pg from 'pg';
import { RigyardError } from '../../protocol/errors.js';
import { sqlFile } from './connection.js';
import { withOneConnection } from './one-connection.js';

/** The store's format. Each has a file in `assets/postgres` that leads to it from the one before. */
const FORMAT = 2;

const refusal = (detail: string): RigyardError => new RigyardError('unavailable', detail);

async function upgrade(client: pg.Client): Promise<void> {
  const {
    rows: [found],
  } = await client.query<{ encoding: string; schema: string | null; meta: string | null }>(
    "SELECT current_setting('server_encoding') AS encoding, to_regnamespace('rigyard') AS schema, (SELECT 1 FROM pg_tables WHERE schemaname = 'rigyard' AND tablename = 'meta') AS meta",
  );
  if (found?.encoding !== 'UTF8')
    throw refusal(`The database's encoding is ${found?.encoding}. Create it with ENCODING 'UTF8'.`);
  if (!found.schema) await client.query('CREATE SCHEMA rigyard');
  const format = found.meta ? (await client.query<{ format: number }>('SELECT format FROM meta')).rows[0]?.format : 0;
  if (format === undefined || format > FORMAT)
    throw refusal(`A later Rigyard wrote to this database (format ${format}). Upgrade to open it.`);
  for (let next = format + 1; next <= FORMAT; next++) {
    await client.query(sqlFile(String(next)));
    await client.query('UPDATE meta SET format = $1', [next]);
  }
}

async function requireSameKey(client: pg.Client, secretKey: Buffer): Promise<void> {
  const check = Buffer.from(hkdfSync('sha256', secretKey, '', 'rigyard key check', 16)).toString('hex');
  const { rowCount } = await client.query('UPDATE meta SET key_check = $1 WHERE coalesce(key_check, $1) = $1', [check]);
  if (rowCount === 0)
    throw refusal(
      'The servers of this database have another secret key. Set RIGYARD_SECRET_KEY to the value that they use. If they have none set, the key is in the file secret.key, in the home of the first server.',
    );
}

/** Makes or upgrades the tables, one server at a time. Gives the home whose copying into them is unfinished, if any. */
export function prepareSchema(url: string, secretKey: Buffer): Promise<{ importing: string | null }> {
  return withOneConnection(url, async (client) => {
    await client.query('BEGIN; SELECT pg_advisory_xact_lock(1382639481, 2)');
    await upgrade(client);
    await requireSameKey(client, secretKey);
    const { rows } = await client.query<{ importing: string | null }>('SELECT importing FROM meta');
    await client.query('COMMIT');
    return { importing: rows[0]?.importing ?? null };
  });
}
