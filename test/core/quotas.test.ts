import { expect, test } from 'vitest';
import { quotaRequest } from '../../src/protocol/admin.js';
import { ADA, ADMIN, AGENT, BOB, GB, MINUTE, standInCore } from '../support/stand-in-core.js';

async function limited(quotas, options) {
  const core = await standInCore(options);
  for (const [name, limits] of Object.entries(quotas))
    await core.admin.setQuota(ADMIN, 'default', name, quotaRequest.parse(limits));
  return core;
}
const OVER = { code: 'over_quota' };

test("a person's quota counts their agents, holds under a rush, and lets a live rig be joined", async () => {
  const core = await limited({ ADA: { rigs: ' 2' } });
  const id = await core.open({ conversation: 'one' }, ADA);
  const rush = await Promise.allSettled([1, 2, 3].map(() => core.open({}, AGENT)));
  expect(rush.map(({ reason }) => reason?.code)).toEqual([undefined, 'over_quota', 'over_quota']);
  expect(await core.open({ conversation: 'one' }, AGENT)).toBe(id);
  await core.rigs.close(ADA, id);
  await expect(core.open({}, AGENT)).resolves.toMatch(/^rig_/);
});

test("a named quota replaces everyone's, an agent can have its own, and a refusal evicts nothing", async () => {
  const core = await limited({ '*': { memory: '1 GB' }, ada: { rigs: 5 }, bot: { rigs: 0 } }, { budgetBytes: 3 * GB });
  const ids = [await core.open({}, BOB), await core.open({}, ADA), await core.open({}, ADA)];
  await core.clock.advance(2 * MINUTE);
  await expect(core.open({}, BOB)).rejects.toThrow('The quota of bob is 1GB of memory, and this rig would make it 2GB');
  await expect(core.open({}, AGENT)).rejects.toMatchObject(OVER);
  expect((await core.rigs.list(ADMIN)).map(({ id }) => id)).toEqual(ids);
});

test('only an admin changes quotas, and they outlast the server', async () => {
  const first = await limited({ ada: { rigs: 0 }, bob: { rigs: 1 } });
  await expect(first.admin.removeQuota(ADA, 'default', 'ada')).rejects.toMatchObject({ code: 'forbidden' });
  await expect(first.admin.removeQuota(ADMIN, 'other', 'ada')).rejects.toMatchObject({ code: 'forbidden' });
  const core = await standInCore({ after: first });
  expect(await core.admin.quotas(ADA, 'default')).toEqual([{ name: 'ada', rigs: 0, memory_bytes: null }]);
  await expect(core.open({}, ADA)).rejects.toMatchObject(OVER);
  await core.admin.removeQuota(ADMIN, 'default', 'Ada');
  await expect(core.open({}, ADA)).resolves.toMatch(/^rig_/);
});
