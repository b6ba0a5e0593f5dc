import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { collect, freshHome, sharedServer } from '../support/home.js';

const home = sharedServer();

describe('tokens', () => {
  test("an agent's token names its person, and no token is stored", async () => {
    const ada = await home.principal({ name: 'ada', kind: 'person' });
    const bot = await ada.yard.createToken({ name: 'bot', kind: 'agent' });
    expect(bot).toMatchObject({ role: 'member', workspace: 'default', person: 'ada' });
    for (const name of readdirSync(home.folder).filter((each) => each.startsWith('events.db'))) {
      const stored = readFileSync(join(home.folder, name));
      expect([ada.token, bot.token, home.token].filter((token) => stored.includes(token))).toEqual([]);
    }
  });

  test.each([
    [{ kind: 'agent', role: 'admin' }, { kind: 'agent' }],
    [{ kind: 'person', role: 'viewer' }, { kind: 'agent' }],
    [{ kind: 'person' }, { kind: 'person' }],
    [{ kind: 'person' }, { kind: 'agent', role: 'admin' }],
    [{ kind: 'person' }, { kind: 'agent', person: 'someone else' }],
    [
      { kind: 'person', role: 'admin' },
      { kind: 'person', workspace: 'new' },
    ],
    [
      { kind: 'person', role: 'admin' },
      { kind: 'agent', worktree: '/' },
    ],
    [
      { kind: 'person', role: 'admin', conversation: 'a' },
      { kind: 'agent', conversation: 'b' },
    ],
  ])('%j cannot make %j', async (caller, wanted) => {
    const { yard } = await home.principal({ name: `a ${caller.kind}`, ...caller });
    await expect(yard.createToken({ name: 'new', ...wanted })).rejects.toMatchObject({ code: 'forbidden' });
  });

  test('revoking one, or its expiry, ends its requests and its sockets', async () => {
    const revoked = await home.principal({ name: 'rev', kind: 'person' });
    const feed = collect(await revoked.yard.feed()).catch((error) => error);
    await home.yard.revokeToken(revoked.id);
    expect(await feed).toMatchObject({ code: 'unauthenticated' });
    await expect(revoked.yard.rigs()).rejects.toMatchObject({ code: 'unauthenticated' });

    const brief = await home.principal({ name: 'brief', kind: 'person', expires_in: '2s' });
    await expect(brief.yard.feed().then(collect)).rejects.toThrow(/expired/);
  });

  test("the owner's is replaced when it is revoked, and all survive a restart", async () => {
    const own = await freshHome().start();
    const old = own.token;
    const ada = await own.principal({ name: 'ada', kind: 'person' });
    await own.yard.revokeToken((await own.yard.me()).id);
    const { token } = own.serverFile();
    await own.stop('SIGKILL');
    await own.start();
    const statuses = await Promise.all(
      [old, token, ada.token].map(async (each) => (await own.http('GET', '/v1/me', { token: each })).status),
    );
    expect(statuses).toEqual([401, 200, 200]);
  });
});

test('the audit log says who ran what, by filter and as an export', async () => {
  const bot = await home.principal({ name: '=cmd()', kind: 'agent' });
  const rig = await home.rig({}, bot.yard);
  await rig.exec('echo "a,b"\necho c');
  const filter = { rig: rig.id, by: '=CMD()', type: 'actionstarted', since: '1h' };
  const found = await collect(home.yard.audit(filter));
  expect(found).toMatchObject([
    { rig: rig.id, by: { kind: 'agent', person: 'owner' }, data: { input: { command: 'echo "a,b"\necho c' } } },
  ]);
  expect(await collect(home.yard.audit({ ...filter, until: '2000-01-01' }))).toEqual([]);
  expect(await collect(home.yard.audit({ ...filter, until: new Date().toISOString().slice(0, 10) }))).not.toEqual([]);

  const exported = async (format) =>
    Buffer.concat(await collect(await home.yard.exportAudit(format, filter))).toString();
  expect(JSON.parse(await exported('jsonl'))).toEqual(found[0]);
  expect((await exported('csv')).split('\r\n')).toEqual([
    expect.stringMatching(/^at,workspace,/),
    expect.stringContaining(",'=cmd(),agent,owner,"),
    '',
  ]);
});
