// Homes that earlier versions made. A change that fails here needs a migration or an upcaster, never a new fixture.
import { execFileSync } from 'node:child_process';
import { appendFileSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { withVault } from '../../src/plugin-host/loading/secrets.js';
import { Rigyard } from '../../src/client/index.js';
import { CHECKOUT } from '../support/folders.js';
import { collect, freshHome, type Home } from '../support/home.js';
import { Postgres } from '../support/postgres.js';

const HOMES = join(CHECKOUT, 'test/fixtures/homes');
const postgres = new Postgres();
beforeAll(() => postgres.create());
afterAll(() => postgres.remove());

describe.each(readdirSync(HOMES))('a home of format %s', (format) => {
  const read = (name) => readFileSync(join(HOMES, format, name), 'utf8').trim();
  const useDatabase = (home, url) => appendFileSync(join(home.folder, 'settings.toml'), `[store]\nurl = "${url}"\n`);

  /** As an upgrade finds it. Its files are given today's date, so that no recording has expired. */
  function unpacked() {
    const home = freshHome();
    execFileSync('tar', ['-xzmf', join(HOMES, format, 'home.tar.gz'), '-C', home.folder, '--no-same-owner']);
    return home;
  }

  async function expectWhole(home: Home) {
    const yard = new Rigyard({ url: home.url, token: read('token.txt') });
    expect(await yard.me()).toMatchObject({ name: 'ada', role: 'admin' });
    const events = read('audit.jsonl')
      .split('\n')
      .map((line) => JSON.parse(line));
    expect((await collect(home.yard.audit({}))).slice(0, events.length)).toMatchObject(events);
    expect(await home.yard.verifyAudit(read('seal.txt'))).toMatchObject({ fault: null });

    const [closed, failed] = events.filter(({ type }) => type === 'RigRequested').map(({ rig }) => yard.rig(rig));
    expect([await closed.info(), await failed.info()]).toMatchObject([{ state: 'closed' }, { state: 'failed' }]);
    expect((await collect(closed.history())).map(({ type }) => type)).toEqual(
      events.filter(({ rig }) => rig === closed.id).map(({ type }) => type),
    );
    expect(await text(await yard.exportReplay('asciicast', { rig: closed.id }))).toMatch(
      /"o",.*words for the recording\\r/,
    );
    expect([await yard.rules(), await yard.quotas(), await yard.secrets()]).toMatchObject([
      ['example.com'],
      [{ name: 'ada', rigs: 3 }],
      [{ name: 'API_KEY', hosts: ['api.example.com'] }],
    ]);
    const values = await withVault({ home: home.folder, cache: '' }, async (vault) =>
      Promise.all((await vault.names('')).map((name) => vault.get(name))),
    );
    expect(values.join()).toContain('fixture-value');
    expect(await yard.setRules([])).toEqual([]);
  }

  test('opens whole', async () => {
    await expectWhole(await unpacked().start());
  });

  test('moves to PostgreSQL', async () => {
    const home = unpacked();
    useDatabase(home, await postgres.database());
    expect(await home.cli(['store', 'migrate'])).toMatchObject({ status: 0 });
    await expectWhole(await home.start(['--port', '0', '--rebuild']));
  });

  test('opens whole on the PostgreSQL of its time', async () => {
    const home = unpacked();
    const url = await postgres.database();
    const client = await postgres.connect(url);
    await client.query(read('postgres.sql')).finally(() => client.end());
    rmSync(join(home.folder, 'events.db'));
    useDatabase(home, url);
    await expectWhole(await home.start());
  });
});
