import assert from 'node:assert/strict';
import { serve } from '../server.js';
import { count, eventsOf, exec, fork, gate, open, sh, stop, template } from './rigs.js';

/** The settings name no accelerator. */
export async function trialChoseKvm({ host, rig }) {
  assert.equal((await rig.info()).accelerator, 'kvm');
  const [{ kvmProcessors }] = await host.machines();
  assert.ok(kvmProcessors > 0, 'QEMU has no KVM processor open');
}

async function park({ rig }) {
  const before = await count(rig);
  assert.equal((await rig.park()).state, 'parked');
  assert.equal(await count(rig), before + 1);
  assert.equal((await eventsOf(rig, 'RigWoken')).length, 1);
}

async function rewind({ rig }) {
  await sh(rig, 'echo before >note');
  const before = await count(rig);
  await rig.checkpoint('saved');
  await sh(rig, 'echo after >note; sync');
  assert.equal(await count(rig), before + 1);
  await rig.rewind('saved');
  assert.equal(await sh(rig, 'cat note'), 'before');
  assert.equal(await count(rig), before + 1);
}

async function adoption(state) {
  const { host, server, rig } = state;
  const before = await count(rig);
  const machines = await host.machines();
  await server.stop('KILL');
  state.server = await serve(host, server.pid);
  state.rig = state.server.yard.rig(rig.id);
  assert.equal(await count(state.rig), before + 1);
  assert.deepEqual(await host.machines(), machines);
}

export const KVM = {
  template,
  open,
  'the trial chose KVM': trialChoseKvm,
  exec,
  'the gate': gate,
  park,
  'fork by dirty pages': fork,
  rewind,
  'adoption after a kill': adoption,
  'a stop leaves no machine': stop,
};
