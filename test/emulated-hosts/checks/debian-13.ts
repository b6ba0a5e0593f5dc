import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, SETTINGS } from '../server.js';
import { CHECKOUT } from '../supplies.js';
import { until } from '../wait.js';
import { trialChoseKvm } from './kvm.js';
import { count, exec, fork, gate, sh, startCounter } from './rigs.js';

const STOCK_PROFILE = '/usr/share/apparmor/extra-profiles/bwrap-userns-restrict';
const REQUEST = { surface: 'terminal', memory: '2GB', allow: ['a.test:*'] };

const systemctl = (host, ...words: string[]) => host.asRoot(['systemctl', ...words, 'rigyard']);
const grantIds = (host, lines: string) => host.asRoot(['tee', '/etc/subuid', '/etc/subgid'], lines);

async function versions({ host }) {
  assert.match(await host.run(['qemu-system-x86_64', '--version']), /version 10\./);
  await host.run(['grep', '-q', 'SeaBIOS', '/usr/share/seabios/bios-microvm.bin']);
  assert.equal(await host.run(['aa-enabled']), 'Yes');
}

/** A jail is made by bubblewrap only for a user who has no subordinate ids. */
async function stockProfile({ host }) {
  await host.asRoot(['apparmor_parser', '--replace', STOCK_PROFILE]);
  await grantIds(host, '');
}

/** The unit is the manual's own text. */
async function unitStarts(state) {
  const { host } = state;
  const [, unit] = /### systemd\n[^]*?```ini\n([^]*?)```/.exec(readFileSync(join(CHECKOUT, 'docs/scaling.md'), 'utf8'));
  await host.configure(SETTINGS);
  await host.asRoot(['tee', '/etc/systemd/system/rigyard.service'], unit);
  await host.asRoot(['touch', '/etc/rigyard.env']);
  await systemctl(host, 'enable', '--now');
  state.server = await connect(host, undefined, async () =>
    assert.equal(await systemctl(host, 'show', '--value', '-p', 'NRestarts'), '0'),
  );
  assert.equal(await systemctl(host, 'show', '--value', '-p', 'MainPID'), String(state.server.pid));
}

async function twoGigabytes(state) {
  state.rig = await state.server.yard.open(REQUEST);
  const kilobytes = Number(/MemTotal: +(\d+)/.exec(await sh(state.rig, 'cat /proc/meminfo'))[1]);
  assert.ok(kilobytes > 1.8 * 1024 ** 2, `It has ${kilobytes} KB.`);
}

async function isConfined({ host }) {
  const [{ label }] = await host.machines();
  assert.match(label, /unpriv_bwrap \(enforce\)/);
}

async function terminal(state) {
  await exec(state);
  const { rig } = state;
  await rig.act({ action: 'pty_keys', text: 'echo is$((6*7)) >typed\n' });
  assert.equal(await sh(rig, 'until [ -s typed ]; do sleep 1; done; cat typed'), 'is42');
}

async function unitReloads({ host, server, rig }) {
  const before = await count(rig);
  await host.configure(SETTINGS.replace(/memory_budget = .*/, 'memory_budget = "6GB"'));
  await systemctl(host, 'reload');
  assert.equal(await count(rig), before + 1);
  assert.equal((await server.yard.usage()).memory_budget_bytes, 6 * 1024 ** 3);
}

async function unitRestarts(state) {
  const { host, server, rig } = state;
  const before = await count(rig);
  await systemctl(host, 'kill', '--kill-whom=main', '--signal=KILL');
  state.server = await connect(host, server.pid);
  state.rig = state.server.yard.rig(rig.id);
  assert.equal(await count(state.rig), before + 1);
}

async function jailIsRefused({ server }) {
  const jail = (await server.yard.offers()).find(({ backend }) => backend === 'jail');
  assert.equal(jail.available, false);
  assert.match(jail.fix, /rigyard setup --apparmor/);
}

async function ownProfile(state) {
  const { host, server } = state;
  await state.rig.close();
  await host.asRoot(['tee', '/etc/sudoers.d/rigyard'], 'rigyard ALL=(root) NOPASSWD: ALL\n');
  await host.run(['rigyard', 'setup', 'terminal', '--apparmor', '--backend', 'jail']);
  await using jail = await server.yard.open({ ...REQUEST, backend: 'jail' });
  await gate({ host, rig: jail });
  state.rig = await server.yard.open(REQUEST);
  const [{ label }] = await host.machines();
  assert.equal(label, 'rigyard-jailer (enforce)');
  await startCounter(state.rig);
}

/** `doctor` tries the command that starts such a jail. */
async function severalUsers({ host }) {
  await grantIds(host, `${host.user}:100000:65536\n`);
  assert.match((await host.attempt(['rigyard', 'doctor'])).stdout, /several users/);
}

async function unitStops({ host }) {
  assert.equal((await host.machines()).length, 1);
  await systemctl(host, 'stop');
  assert.equal(await systemctl(host, 'show', '--value', '-p', 'Result'), 'success');
  await until(async () => (await host.machines()).length === 0);
}

export const DEBIAN_13 = {
  'QEMU 10, SeaBIOS and AppArmor are there': versions,
  'the profile bwrap-userns-restrict loads': stockProfile,
  'the systemd unit starts': unitStarts,
  'a 2 GB rig': twoGigabytes,
  'the trial chose KVM': trialChoseKvm,
  'its QEMU runs under that profile': isConfined,
  'exec and a terminal': terminal,
  'the gate': gate,
  'fork by dirty pages': fork,
  'a jail rig is refused, with the fix': jailIsRefused,
  "a jail rig and a qemu rig under Rigyard's own profile": ownProfile,
  'with subordinate ids, a jail of several users passes its trial': severalUsers,
  'the unit reloads': unitReloads,
  'the unit restarts after a kill, and keeps its rig': unitRestarts,
  'the unit stops, and leaves no machine': unitStops,
};
