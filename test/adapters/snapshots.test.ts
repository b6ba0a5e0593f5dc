import { randomBytes } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { NoRoom } from '../../src/actors/host/machine.js';
import { listProcesses, signalProcess } from '../../src/adapters/host/process-table.js';
import { MAX_LAYERS } from '../../src/adapters/qemu/kept-layers.js';
import { findPlaces } from '../../src/home/places.js';
import { backendsOf, imagesOf, snapshotsOf } from '../../src/main/backends.js';
import { machineKinds } from '../../src/main/machine-kinds.js';
import { scratch } from '../support/folders.js';
import { usualSettings } from '../support/scope.js';

const never = new AbortController().signal;
const MB = 1024 ** 2;

/** Holds 48 MB. At each request it changes some of that and some files, or gives the checksum of what it holds. */
const HOLDER = `
import os, random, zlib
heap = bytearray(os.urandom(1 << 20) * 48)
while True:
    if open('/dev/shm/ask').read() == 'change':
        for _ in range(200): heap[random.randrange(len(heap))] ^= 1
        at = random.randrange(40) << 20
        heap[at:at + 65536] = bytes(65536)
        with open('/workspace/big', 'r+b') as big:
            big.seek(random.randrange(4 << 20))
            big.write(os.urandom(9000))
        with open('/workspace/f%d' % random.randrange(1 << 30), 'wb') as small: small.write(os.urandom(5000))
        said = ''
    else: said = str(zlib.crc32(heap))
    with open('/dev/shm/answer', 'w') as answer: answer.write(said)
`;
const ask = (what) => `printf ${what} >/dev/shm/ask; cat /dev/shm/answer`;
/** Read from the disk, and not from the guest's cache. */
const FILES = 'sync; for f in big f*; do dd if=$f iflag=nocache count=0 status=none; done; cat big f* | cksum';
const NAMES = 'hostname; cat /etc/machine-id';

async function sh({ link }, command) {
  const stream = link.open('exec', { argv: ['bash', '-c', command] });
  await stream.end();
  let output = '';
  for await (const item of stream) output += item.bytes ?? '';
  stream.close();
  return output.trim();
}

const stateOf = (machine) => sh(machine, `${ask('sum')}; echo; ${FILES}`);

function setUp(method) {
  const { cache } = findPlaces();
  const places = { home: scratch(), cache };
  const settings = usualSettings(`[qemu]\nsnapshot_method = "${method}"`);
  const backendOn = (root) => {
    const at = { ...places, cache: root };
    return backendsOf(imagesOf(at, settings), at, settings).get('qemu');
  };
  const backend = backendOn(cache);
  onTestFinished(async () => {
    for (const id of await backend.list()) await backend.destroy(id);
  });
  const deadline = Date.now() + 600_000;
  const newId = () => `snap_${randomBytes(8).toString('hex')}`;
  return {
    places,
    backend,
    backendOn,
    store: snapshotsOf(places),
    newId,
    restore: (snapshot, more = {}, by = backend) => by.restore({ snapshot, deadline, ...more }, never),
    start: async () => {
      const machine = await backend.start({ ...machineKinds(settings, ['terminal'])[0], deadline }, () => {}, never);
      const holder = `python3 -S -c "${HOLDER}" >/dev/null 2>&1 &`;
      await sh(machine, `mkfifo /dev/shm/{ask,answer}; head -c 5M /dev/urandom >big; ${holder} ${ask('change')}`);
      return machine;
    },
    save: async (machine, order = {}) => {
      const snapshot = newId();
      const pausing = (work) => work();
      return { snapshot, ...(await machine.save({ snapshot, roomBytes: 2 ** 40, signal: never, pausing, ...order })) };
    },
  };
}

test.each([
  ['auto', 'dirty_pages'],
  ['migration', 'migration'],
])('with the method %s, a line of snapshots shares its files, and each restores exactly', async (setting, method) => {
  const { backend, store, start, save, restore } = setUp(setting);
  const machine = await start();
  const names = await sh(machine, NAMES);
  const first = await save(machine);
  expect(first.method).toBe(method);

  await sh(machine, ask('change'));
  const middleState = await stateOf(machine);
  const before = await store.bytes();
  const middle = await save(machine);
  expect((await store.bytes()) - before).toBeLessThan(30 * MB);

  // These are given up before their last pause, at its start, and just after it.
  for (const moment of ['before', 'during', 'after']) {
    await sh(machine, ask('change'));
    const giveUp = new AbortController();
    const abort = () => giveUp.abort(new Error('An action came.'));
    const pausing = async (work, isLast) => {
      if (isLast && moment === 'before') abort();
      const working = work();
      if (isLast && moment === 'during') setImmediate(abort);
      return working.finally(() => isLast && abort());
    };
    await expect(save(machine, { pausing, signal: giveUp.signal })).rejects.toThrow('An action came.');
  }
  await expect(save(machine, { roomBytes: 1000 })).rejects.toThrow(NoRoom);
  for (const id of await store.list()) if (id !== middle.snapshot) await store.remove(id);

  // The next but one then has the middle one for its parent.
  await store.remove((await save(machine)).snapshot);
  await sh(machine, ask('change'));
  const lastState = await stateOf(machine);
  const last = await save(machine, { staysFrozen: true });
  await backend.destroy(machine.id);
  expect((await store.bytes()) - before).toBeLessThan(60 * MB);

  const copy = await restore(middle.snapshot);
  expect(await stateOf(copy)).toBe(middleState);
  expect(await sh(copy, NAMES)).not.toBe(names);
  await backend.destroy(copy.id);
  await store.remove(middle.snapshot);

  const woken = await restore(last.snapshot, { wakes: true });
  await store.remove(last.snapshot);
  expect([woken.lostPrograms, await stateOf(woken)]).toEqual([false, lastState]);
  await sh(woken, ask('change'));
  const laterState = await stateOf(woken);
  const later = await save(woken);
  await backend.destroy(woken.id);
  const again = await restore(later.snapshot, { wakes: true });
  expect([await stateOf(again), await sh(again, NAMES)]).toEqual([laterState, names]);
  expect(await backend.list()).toEqual([again.id]);
});

test('a long chain of layers is merged at its small end, whether the machine wrote those or inherited them', async () => {
  const { backend, store, start, save, restore } = setUp('auto');
  const layersOf = ({ snapshot }) => {
    const folder = store.folderOf(snapshot);
    return readdirSync(folder).flatMap((name) => (name.startsWith('layer-') ? [statSync(join(folder, name)).ino] : []));
  };
  let machine = await start();
  await sh(machine, 'head -c 64M /dev/zero | tr "\\0" x >ballast');
  let saved = await save(machine);
  const [large] = layersOf(saved);
  const counts = [];
  const step = async () => {
    await sh(machine, ask('change'));
    saved = await save(machine);
    counts.push(layersOf(saved).length);
  };
  while (counts.at(-1) !== MAX_LAYERS) await step();
  const full = saved;
  for (const inherits of [false, true]) {
    if (inherits) machine = await restore(full.snapshot);
    await step();
    const state = await stateOf(machine);
    await backend.destroy(machine.id);
    expect([layersOf(saved).includes(large), layersOf(saved).length < MAX_LAYERS]).toEqual([true, true]);
    const copy = await restore(saved.snapshot);
    expect(await stateOf(copy)).toBe(state);
    await backend.destroy(copy.id);
  }
});

test('with the cache gone, a flushed snapshot wakes, and the disk of a durable machine that is killed boots', async () => {
  const { places, backend, backendOn, store, start, save, restore, newId } = setUp('auto');
  const machine = await start();
  const names = await sh(machine, NAMES);
  const state = await stateOf(machine);
  const { snapshot } = await save(machine, { staysFrozen: true });
  await backend.destroy(machine.id);
  const bytes = await store.bytes();
  await store.flush(snapshot);
  expect(await snapshotsOf(places).bytes()).toBeLessThan(bytes + MB);

  const withoutCache = backendOn(scratch());
  const woken = await restore(snapshot, { wakes: true }, withoutCache);
  await store.remove(snapshot);
  expect(await stateOf(woken)).toBe(state);
  await woken.makeDurable();
  const files = await sh(woken, `${ask('change')}; ${FILES}`);
  await sh(
    woken,
    '(while :; do mkdir -p busy/$((++n)); echo $n >busy/$n/file; sync; done) >/dev/null 2>&1 & until [ -e busy/3 ]; do :; done',
  );
  const qemu = listProcesses().find(
    (each) => /^\S*qemu-system[^\0]*\0/.test(each.commandLine()) && each.commandLine().includes(woken.id),
  );
  signalProcess(qemu.pid, 'SIGKILL');
  await woken.lost;

  const salvaged = newId();
  for (const _ of [1, 2]) await withoutCache.salvage(woken.id, salvaged);
  await withoutCache.destroy(woken.id);
  const booted = await restore(salvaged, { wakes: true }, withoutCache);
  expect([booted.lostPrograms, await sh(booted, FILES), await sh(booted, NAMES)]).toEqual([true, files, names]);
  expect(await sh(booted, 'cat busy/2/file /sys/fs/ext4/vd*/errors_count; ls /proc/fs/jbd2 | wc -l')).toBe(
    '2\n0\n0\n1',
  );

  await sh(booted, 'echo held >/dev/shm/file');
  const again = await save(booted);
  await withoutCache.destroy(booted.id);
  const copy = await restore(again.snapshot, {}, withoutCache);
  expect(await sh(copy, `cat /dev/shm/file; ${FILES}`)).toBe(`held\n${files}`);
});
