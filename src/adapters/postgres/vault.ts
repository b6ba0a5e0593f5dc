import type { VaultTable } from '../vault/sealed-vault.js';
import type { Database, Value } from './database.js';

const KEY = "sha256(convert_to($1, 'UTF8'))";
const INSERT = `INSERT INTO vault VALUES (${KEY}, $1, $2) ON CONFLICT (name_sha256) DO UPDATE SET sealed =`;

export function postgresVaultTable(db: Database): VaultTable {
  const sealed = async (sql: string, ...values: Value[]): Promise<Buffer | undefined> =>
    (await db.query<{ sealed: Buffer }>(sql, ...values))[0]?.sealed;
  return {
    get: (name) => sealed(`SELECT sealed FROM vault WHERE name_sha256 = ${KEY}`, name),
    async put(name, value) {
      await db.query(`${INSERT} excluded.sealed`, name, value);
    },
    add: (name, value) => sealed(`${INSERT} vault.sealed RETURNING sealed`, name, value),
    remove: (name) => sealed(`DELETE FROM vault WHERE name_sha256 = ${KEY} RETURNING sealed`, name),
    names: async (prefix) =>
      (await db.query<{ name: string }>('SELECT name FROM vault WHERE starts_with(name, $1)', prefix)).map(
        ({ name }) => name,
      ),
  };
}
