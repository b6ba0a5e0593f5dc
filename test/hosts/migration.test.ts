import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../src/adapters/sqlite/database.js';
import { sqliteEventStore } from '../../src/adapters/sqlite/event-store.js';
import { SECRET_KEY, settingsOf } from '../support/cluster.js';
import { at, event } from '../support/event-store-suite.js';
import { collect, eventually, freshHome, ON_JAIL, outcomeOf } from '../support/home.js';
import { httpsServer, listen, MAPPED, TRUSTING } from '../support/outside.js';
import { Postgres } from '../support/postgres.js';
import { startS3 } from '../support/s3.js';

const postgres = new Postgres();
beforeAll(() => postgres.create());
afterAll(() => postgres.remove());

test('a home moves to PostgreSQL whole, though the move is cut short, and a second server then joins it', async () => {
  const [url, s3] = await Promise.all([postgres.database(), startS3()]);
  onTestFinished(s3.stop);
  const delivered = [];
  const receiver = await listen(
    createServer(
      (request, reply) => void json(request).then((body) => reply.end(void delivered.push(body.data.principal.name))),
    ),
  );
  const base = `${ON_JAIL}${MAPPED}[webhooks]\nurls = ["http://127.0.0.1:${receiver.port}/"]\nevents = ["TokenIssued"]\nworkspaces = ["w"]\n`;
  const variables = { ...SECRET_KEY, ...TRUSTING, ...s3.variables, RIGYARD_WEBHOOKS_KEY: `whsec_${btoa('sesame')}` };
  const home = freshHome(base, variables);
  const second = freshHome(base + s3.settings + settingsOf('b', url), variables);
  await Promise.all([home, second].map((each) => each.cli(['plugin', 'add', 'rigyard/webhooks'])));

  await home.start();
  const { port } = await httpsServer((request, reply) => reply.end(String(request.headers['x-key'] === 'hunter2')));
  await home.yard.setSecret('KEY', { value: 'hunter2', hosts: [`a.test:${port}`] });
  const ada = await home.principal({ name: 'ada', kind: 'person', workspace: 'w' });
  const closed = await home.rig();
  const live = await home.rig({ conversation: 'c', allow: [`a.test:${port}`] });
  await closed.exec('echo words to find');
  await closed.close();
  await eventually(() => delivered.length > 0);
  expect((await home.cli(['store', 'migrate', '--to', url])).stderr).toMatch(/is using .* Stop it/);
  await home.stop('SIGKILL');
  const db = openDatabase(join(home.folder, 'events.db'));
  await sqliteEventStore(db).append(
    'plugin:filler',
    at(0),
    Array.from({ length: 1200 }, () => event('filler.Filled')),
  );
  const rows = db.prepare('SELECT position, stream, version, epoch, body, hash FROM events ORDER BY position').all();
  db.close();

  home.configure(base + s3.settings + settingsOf('a', url));
  const env = { RIGYARD_SECRET_KEY: 'f0'.repeat(32) };
  expect((await home.cli(['store', 'migrate'], { env })).stderr).toMatch(/with another key, so nothing was copied/);
  expect((await home.cli(['serve', '--port', '0'])).stderr).toMatch(/has a history.*rigyard store migrate/);

  // Its second batch waits for a transaction that never ends.
  const obstacle = await postgres.connect(url);
  await obstacle.query("BEGIN; INSERT INTO events VALUES (600, 'obstacle', 1, 0, '', '')");
  const moving = home.spawn(['store', 'migrate']);
  const waiting = 'FROM pg_locks WHERE NOT granted';
  await eventually(async () => (await postgres.query(url, `SELECT ${waiting}`)).length > 0);
  moving.kill('SIGKILL');
  await Promise.all([outcomeOf(moving), postgres.query(url, `SELECT pg_terminate_backend(pid) ${waiting}`)]);
  await obstacle.end();
  expect(await postgres.query(url, 'SELECT FROM events')).toHaveLength(500);
  expect((await second.cli(['serve', '--port', '0'])).stderr).toMatch(/partly copied/);

  const moved = JSON.parse((await home.cli(['store', 'migrate', '--json'])).stdout);
  expect(moved).toMatchObject({ events: rows.length, configured: true });
  expect(
    await postgres.query(url, 'SELECT position::int, stream, version, epoch, body, hash FROM events ORDER BY 1'),
  ).toEqual(rows);

  await Promise.all([home.start(), second.start()]);
  expect((await second.yard.verifyAudit(moved.seal)).fault).toBeNull();
  expect((await second.http('GET', '/v1/me', ada)).body.name).toBe('ada');
  expect(await second.yard.rig(closed.id).recording.search('words to find')).not.toEqual([]);
  const adopted = await second.yard.open({ surface: 'terminal', conversation: 'c' });
  expect([adopted.id, (await adopted.exec(`curl -s -H "x-key: $KEY" https://a.test:${port}`)).stdout]).toEqual([
    live.id,
    'true',
  ]);

  // One server delivers, from where the home had got to, and the other goes on when it stops.
  const issue = (name) =>
    second.principal({ name, kind: 'person', workspace: 'w' }).then(() => eventually(() => delivered.includes(name)));
  await issue('both');
  await home.stop();
  await issue('one');
  expect(delivered.filter((name) => name !== 'ada')).toEqual(['both', 'one']);
  expect(await collect(second.yard.audit({ type: 'filler.Filled' }))).toHaveLength(1200);
  expect((await home.cli(['store', 'migrate'])).status).toBe(0);

  const stranger = await freshHome(ON_JAIL, SECRET_KEY).start();
  await stranger.stop();
  expect(
    (await stranger.cli(['store', 'migrate', '--to', ` ${url.replace('postgres:', 'PostgreSQL:')} `])).stderr,
  ).toMatch(/holds other events/);
});
