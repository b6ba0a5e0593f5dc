import { expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { refusalOf } from '../../src/actors/access/permissions.js';
import { quotaRequest } from '../../src/protocol/admin.js';
import { tokenRequest } from '../../src/protocol/requests.js';
import { ADA, ADMIN, AGENT, BOB, standInCore } from '../support/stand-in-core.js';

const HERS = { ...AGENT, conversation: 'c' };
const HIS = { ...HERS, person: 'bob' };

async function setUp() {
  const core = await standInCore();
  const issue = (caller, request) =>
    core.access.issue({ ...caller, id: 'tok', expires_at: null }, tokenRequest.parse({ kind: 'agent', ...request }));
  const ada = await issue(OWNER, { name: 'ada', kind: 'person' });
  await issue(OWNER, { name: 'bob', kind: 'person' });
  const audit = async (filter) => (await core.history.audit(OWNER, { after: null, limit: 100, ...filter })).events;
  return { ...core, issue, ada, audit };
}

test("no agent gets a name that passes for another person's, and two people's agents may share one", async () => {
  const { issue } = await setUp();
  for (const name of [
    'claude-code@ada',
    'x@ADA',
    'x@ada.',
    'x@\u0430da',
    'x@ａｄａ',
    'x@owner',
    'x (agent of ada)',
    'Ada',
    'plugin:mcp',
  ])
    await expect(issue(BOB, { name }), name).rejects.toMatchObject({ code: 'invalid' });
  await expect(issue(ADMIN, { name: 'x', person: 'Owner' })).rejects.toMatchObject({ code: 'invalid' });
  await issue(BOB, { name: 'claude-code@bob' });
  const made = [await issue(ADA, { name: 'bot' }), await issue(BOB, { name: 'bot' })];
  expect(made.map(({ shares_name }) => shares_name)).toEqual([undefined, true]);
});

test("a namesake has neither the rig, the grants, the notices nor the quota of another person's agent", async () => {
  const core = await setUp();
  await core.issue(OWNER, { name: 'bot', person: 'ada', host_ports: [5432] });
  const namesake = { ...AGENT, person: 'bob' };
  await core.admin.setQuota(ADMIN, 'default', 'bot', quotaRequest.parse({ rigs: 1 }));
  const hers = await core.open({ conversation: 'c' }, HERS);
  const his = await core.open({}, namesake);
  const live = (id) => core.rigs.live(OWNER, id);
  const portsOf = async (id) => (await core.egress.ofRig(await live(id))).host_ports;
  expect([await portsOf(hers), await portsOf(his)]).toEqual([[5432], []]);
  await expect(core.act(hers, 'look', namesake)).rejects.toMatchObject({ code: 'not_found' });

  await expect(core.open({}, namesake)).rejects.toMatchObject({ code: 'over_quota' });
  await core.admin.setQuota(ADMIN, 'default', 'bot (agent of bob)', quotaRequest.parse({ rigs: 2 }));
  await core.open({}, namesake);
  await expect(core.open({}, AGENT)).rejects.toMatchObject({ code: 'over_quota' });

  const ask = await core.asks.open(HERS, hers, { question: 'Which?' });
  await core.asks.answer(ADA, hers, ask.id, ['That']);
  const told = async (caller) => (await core.act(hers, 'look', caller, { watchUrl: 'there' })).text;
  expect(await told(HIS)).not.toContain('answered');
  expect(await told(HERS)).toMatch(/watch at there.*answered/s);

  const { rig } = await live(hers);
  const native = { ...rig, spec: { ...rig.spec, enclosure: 'none' } };
  expect([HERS, HIS].map((caller) => refusalOf(native, caller, false)?.code)).toEqual([undefined, 'forbidden']);
  for (const filter of [{ by: 'bot (agent of bob)' }, { agent: 'bot (agent of bob)' }, { agent: 'bot', person: 'bob' }])
    expect(await core.audit({ ...filter, type: 'ActionStarted' })).toMatchObject([{ by: { person: 'bob' } }]);
});

test('sign-ins and sign-outs are events', async () => {
  const { sessions, signIns, ada, audit } = await setUp();
  await sessions.signIn((await signIns.issueCode(ada)).code, 'here');
  const { token } = await sessions.signIn(ada.token, 'here');
  await sessions.signOut(await sessions.ofToken(token, 'here'));
  expect(await audit({ by: 'ada' })).toMatchObject([
    { type: 'SignedIn', data: { token_id: ada.id, shown: 'link' } },
    { type: 'SignedIn', data: { shown: 'token' } },
    { type: 'SignedOut', data: { token_id: ada.id } },
  ]);
});
