import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { crcOf } from '../../src/adapters/host/file-crc.js';
import { machineTypeIn } from '../../src/adapters/qemu/device-state.js';
import { configOf, shapeOf } from '../../src/adapters/qemu/machine-config.js';
import { unpackMemory } from '../../src/adapters/qemu/unpacked-memory.js';
import { rot } from '../support/damage.js';
import { scratch } from '../support/folders.js';
import { freshHome, ON_QEMU } from '../support/home.js';

const stateOf = (machine) =>
  Buffer.concat([Buffer.from('QEVM\0\0\0\x03\x07\0\0\0'), Buffer.of(machine.length), Buffer.from(machine)]);

test('a damaged checkpoint is refused, and one whose memory cannot be loaded gives its files', async () => {
  const home = await freshHome(ON_QEMU).start();
  const rig = await home.rig();
  await rig.exec('echo saved >file');
  const { id } = await rig.checkpoint();
  await rig.exec('echo later >file');
  const [{ data }] = await home.events(rig, 'CheckpointMade');
  const file = (name) => join(home.folder, 'snapshots', data.snapshot, name);
  const open = () => home.yard.checkpoint(id).open();

  rot(file('layer-0'), 400_000);
  for (const use of [open, () => rig.rewind()]) await expect(use()).rejects.toThrow(/is damaged: layer-0/);
  // The second time restores it.
  rot(file('layer-0'), 400_000);
  // Not `ram`, which is the template's own file.
  const pack = readdirSync(file('')).find((name) => name.startsWith('pack-'));
  rot(file(pack), 100_000);
  await expect(rig.rewind()).rejects.toThrow(/memory is damaged. Open the checkpoint as a new rig.*as it was/);
  rot(file(pack), 100_000);

  // As format 1 has it: all memory is in `ram`, and a checksum is a bare number.
  const { memory_bytes } = JSON.parse(readFileSync(file('qemu.json'), 'utf8'));
  await unpackMemory(file(''), memory_bytes, file('whole'), new AbortController().signal);
  renameSync(file('whole'), file('ram'));
  for (const name of readdirSync(file(''))) if (/^(pack-|pages$|sums)/.test(name)) rmSync(file(name));
  const sums = await Promise.all(readdirSync(file('')).map(async (name) => [name, await crcOf(file(name))]));
  writeFileSync(file('sums.json'), JSON.stringify(Object.fromEntries(sums)));
  const old = await open();
  const [child] = await old.fork();
  expect((await child.info()).notes).not.toContainEqual(expect.stringMatching(/none of its programs/));
  expect((await child.exec('cat file')).stdout).toBe('saved\n');
  await Promise.all([old.close(), child.close()]);

  // With no checksums, and from a QEMU whose devices were different.
  rmSync(file('sums.json'));
  writeFileSync(file('state'), readFileSync(file('state'), 'latin1').replace('timer', 'other'), 'latin1');
  await expect(rig.rewind()).rejects.toThrow(/cannot be loaded by the QEMU/);
  expect((await rig.exec('cat file')).stdout).toBe('later\n');
  const opened = await open();
  expect((await opened.info()).notes).toEqual([expect.stringMatching(/none of its programs is running/)]);
  expect((await opened.exec('cat file; echo held >/dev/shm/file')).stdout).toBe('saved\n');
  const [fork] = await opened.fork();
  expect((await fork.exec('cat file /dev/shm/file')).stdout).toBe('saved\nheld\n');
});

test('a saved machine does not start on an image that was built again under the same name', () => {
  const root = scratch({ 'image/disk': 'first build', 'kit/disk': 'kit' });
  const [image, kit] = ['image', 'kit'].map((id) => ({ id, folder: join(root, id) }));
  const made = configOf({ cpu: 'host', parts: { root: image, kit, agent: kit } }, 1);
  const restore = () => shapeOf(made, {}, { cache: { root } }, root);
  expect(restore()).toMatchObject({ cpu: 'host', parts: { root: image } });
  // Earlier releases did not name the processor, and had only this one.
  const unnamed = { ...made, accelerator: 'tcg', cpu: undefined };
  expect(shapeOf(unnamed, { arch: 'x64', version: [10, 0] }, { cache: { root } }, root).cpu).toBe(
    'Westmere,+arat,+rdrand,-spec-ctrl',
  );
  writeFileSync(join(image.folder, 'disk'), 'second build');
  expect(restore).toThrow(/needs an earlier build of image/);
});

test.each([
  ['pc-q35-7.2', 'pc-q35-7.2'],
  ['virt-10.0', 'virt-10.0'],
  ['microvm', undefined],
  ['pc-q35-7.2,dumpdtb=/a', undefined],
])('a state of the board %s is loaded on %s', async (saved, type) => {
  expect(await machineTypeIn(join(scratch({ state: stateOf(saved) }), 'state'))).toBe(type);
});
