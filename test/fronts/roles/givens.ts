import { OWNER } from '../../../src/actors/access/owner.js';
import { retryOnConflict } from '../../../src/events/store/store.js';
import { SYSTEM } from '../../../src/protocol/principal.js';
import { eventually } from '../../support/home.js';

let count = 0;

/** Makes what a request is about. Each gives values for the route's parameters and for `{name}` in its row. */
export const GIVENS = {
  async rig({ yards }) {
    const slot = `s${++count}`;
    const { id } = await yards.member.open({ surface: 'terminal', conversation: 'mine', slot });
    return { id, slot };
  },
  async heldRig(stage) {
    const { id } = await GIVENS.rig(stage);
    await stage.yards.member.rig(id).takeControl();
    return { id };
  },
  /** Each caller can see one of these, so a feed always has a first frame. */
  async rigsInTurn(stage) {
    const cursor = await stage.core.store.head();
    const { id } = await GIVENS.rig(stage);
    for (const name of ['otherConversation', 'otherWorkspace', 'othersAgent'])
      await stage.yards[name].open({ surface: 'terminal', slot: `s${++count}` });
    return { id, cursor };
  },
  async action(stage) {
    const { id } = await GIVENS.rig(stage);
    const action_id = await new Promise((onStarted) => {
      stage.core.act(id, 'hang', OWNER, { onStarted }).catch(() => {}); // It ends by being cancelled.
    });
    return { id, action_id };
  },
  async ask(stage) {
    const { id } = await GIVENS.rig(stage);
    return { id, ask: (await stage.core.asks.open(OWNER, id, { question: 'Which?' })).id };
  },
  async lastingRig(stage) {
    const { id } = await GIVENS.rig(stage);
    await stage.yards.member.rig(id).makeLasting();
    return { id };
  },
  async fork(stage) {
    const [{ id }] = await stage.yards.member.rig((await GIVENS.rig(stage)).id).fork();
    return { id };
  },
  async savedRig(stage) {
    const { id } = await GIVENS.rig(stage);
    return { id, checkpoint: (await stage.core.forks.checkpoint(OWNER, id, null, {})).id };
  },
  checkpoint: async (stage) => ({ id: (await GIVENS.savedRig(stage)).checkpoint }),
  /** Its rig is gone. */
  async kept(stage) {
    const { id, checkpoint } = await GIVENS.savedRig(stage);
    await stage.call('member', 'PUT', `/v1/checkpoints/${checkpoint}/keep`);
    await stage.core.rigs.close(OWNER, id);
    return { id: checkpoint };
  },
  async rescue(stage) {
    const { id: rig } = await GIVENS.rig(stage);
    const id = `${rig}-1`;
    const at = '2030-01-01T00:00:00.000Z';
    const opened_by = { name: 'member', kind: 'person' };
    const where = {
      surface: 'terminal',
      slot: 'default',
      worktree: null,
      local_worktree: null,
      host_id: 'host_1',
      file: 'work.tar',
    };
    const saved = { saved_at: at, expires_at: '2040-01-01T00:00:00.000Z', bytes: 4, files: 1, refs: 0, lacking: 0 };
    const data = { rescue_id: id, rig, reason: 'crashed', opened_by, ...where, ...saved };
    const event = { type: 'RescueFound', data, at, by: SYSTEM, workspace: 'default', conversation: 'mine' };
    await retryOnConflict(async () => {
      const version = (await stage.core.store.readLast('workspace:default'))?.version ?? 0;
      await stage.core.store.append('workspace:default', { version, epoch: 0 }, [event]);
    });
    return { id };
  },
  agentName: async () => ({ agent: `a${++count}` }),
  token: async ({ yards }) => ({ id: (await yards.member.createToken({ name: `t${++count}`, kind: 'agent' })).id }),
  async secret({ call }) {
    await call('owner', 'PUT', '/v1/secrets/KEY', { value: 'value', hosts: ['a.test'] });
    return { name: 'KEY' };
  },
  async rigSecret(stage) {
    const { id } = await GIVENS.rig(stage);
    await stage.yards.member.rig(id).setSecret('KEY', { value: 'value', hosts: ['a.test'] });
    return { id, name: 'KEY' };
  },
  async quota({ call }) {
    await call('owner', 'PUT', '/v1/quotas/someone', { rigs: 1 });
    return { name: 'someone' };
  },
  async forges({ call, yards }) {
    for (const name of Object.keys(yards)) await call(name, 'PUT', '/v1/forges/forge.test', { token: 'token' });
    return { forge: 'forge.test' };
  },
  async registry({ call }) {
    await call('owner', 'PUT', '/v1/registries/registry.test', { username: 'u', password: 'p' });
    return { registry: 'registry.test' };
  },
  async image({ call, core }) {
    await eventually(() => !core.images.tasks.busy);
    const { text } = await call('owner', 'POST', '/v1/images?wait=true', { image: 'registry.test/app:1' });
    return { id: JSON.parse(text).id };
  },
};
