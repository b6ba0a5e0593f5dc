import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Cluster } from '../support/cluster.js';
import { collect, eventually, ON_QEMU } from '../support/home.js';
import { startS3 } from '../support/s3.js';

const cluster = new Cluster();
const [a, b, c] = cluster.homes;
let s3;

beforeAll(async () => {
  s3 = await startS3();
  // Only c has no virtual machines.
  const rigsOf = (node) => (node === 2 ? '[rigs]\nbackend = "jail"\nallowed_backends = ["jail"]\n' : ON_QEMU);
  await cluster.create({ settings: (node) => rigsOf(node) + s3.settings, variables: s3.variables, lease: '10s' });
});
afterAll(() => cluster.remove().finally(() => s3.stop()));

const snapshotsIn = (home) => readdirSync(join(home.folder, 'snapshots')).filter((name) => name.startsWith('snap_'));
const stateOf = async (name) => (await c.yard.hosts()).find((host) => host.name === name).state;

test('a lasting rig waits for its host, moves with a drain, and can be given up with a host that is gone', async () => {
  const { id } = await a.rig({ lasting: true, conversation: 'work' });
  const rig = c.yard.rig(id);
  await rig.act({ action: 'pty_keys', text: 'word=evening; echo "set $?"\n', wait_for: 'set 0' });
  await rig.checkpoint('saved');

  await a.stop();
  await expect(rig.exec('true')).rejects.toThrow('It waits for that host');
  await cluster.start(0);
  await cluster.settled();
  expect(await rig.info()).toMatchObject({ state: 'hibernated', host: 'a' });

  await c.yard.drainHost('b');
  expect((await c.cli(['host', 'drain', 'a', '--wait'])).stderr).toContain('1 hibernated rig could not be moved');
  await c.yard.resumeHost('b');
  await rig.exec('echo moved >/root/note');
  await rig.hibernate();
  expect((await c.cli(['host', 'drain', 'a', '--wait'])).stdout).toContain('a is drained');
  expect(await rig.info()).toMatchObject({ state: 'hibernated', host: 'b' });
  await eventually(() => snapshotsIn(a).length === 0);
  expect((await collect(s3.client.listObjectsV2(s3.bucket, 'rigyard-moves/', true))).length).toBe(0);

  await rig.act({ action: 'pty_keys', text: 'echo "$word $(cat /root/note)"\n', wait_for: 'evening moved' });
  await rig.rewind('saved');
  expect((await rig.exec('test -e /root/note')).exit_code).toBe(1);

  await b.stop();
  await eventually(async () => (await stateOf('b')) === 'stopped');
  await expect(rig.close()).rejects.toMatchObject({ code: 'unavailable' });
  expect(await rig.close({ discard: true })).toMatchObject({ state: 'failed' });
});
