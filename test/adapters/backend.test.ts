import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { runTask } from '../../src/adapters/machines/task.js';
import { listProcesses } from '../../src/adapters/host/process-table.js';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { bubblewrap } from '../../src/adapters/jailers/bubblewrap.js';
import { qemuOf } from '../../src/adapters/libvirt/domain-process.js';
import { Keeper } from '../../src/adapters/machines/keeper.js';
import { machineKinds } from '../../src/main/machine-kinds.js';
import { backendsOf, imagesOf } from '../../src/main/backends.js';
import { findPlaces } from '../../src/home/places.js';
import { CHECKOUT, makeFolder, scratch } from '../support/folders.js';
import { eventually } from '../support/home.js';
import { sharedDaemon } from '../support/libvirt.js';
import { EVERYTHING, usualSettings } from '../support/scope.js';

const signal = new AbortController().signal;

async function sh({ link }, command) {
  const stream = link.open('exec', { argv: ['bash', '-c', command] });
  await stream.end();
  let output = '';
  for await (const item of stream) output += item.bytes ?? '';
  stream.close();
  return output.trim();
}

test('a jail that is not yet tied to its jailer ends with its keeper', async () => {
  const keeper = await Keeper.create(scratch());
  const argv = ['/bin/sh', '-c', 'sleep 600; :', keeper.id];
  const command = bubblewrap('bwrap').command({ argv, hostname: 'jail', fdCount: 0 });
  const jailed = () => listProcesses().filter((each) => each.commandLine().endsWith(`:\0${keeper.id}\0`));
  const untied = command.filter((word) => word !== '--die-with-parent');
  await runTask(keeper.launch(untied, Date.now() + 600_000, []));
  await eventually(() => jailed().some((each) => each.commandLine().startsWith('/bin/sh')));
  await keeper.destroy();
  await expect.poll(jailed).toEqual([]);
});

describe.each(['qemu', 'libvirt', 'jail'])('the backend contract: %s', (name) => {
  const daemon = name === 'libvirt' ? sharedDaemon('session') : undefined;
  // Under libvirt each further machine is a cold boot.
  const booting = test.runIf(EVERYTHING || !daemon);

  function backendIn(folder) {
    // Each new daemon would get a trial boot of its own, which is slow to fail.
    const settings = usualSettings(daemon ? `${daemon.settings}[qemu]\naccelerator = "tcg"` : '');
    const open = () =>
      backendsOf(imagesOf(findPlaces(), settings), { ...findPlaces(), home: folder }, settings, folder).get(name);
    const backend = open();
    const start = ({ ms = 600_000, report = (_stage) => {}, until = signal } = {}) =>
      backend.start({ ...machineKinds(settings, ['terminal'])[0], deadline: Date.now() + ms }, report, until);
    const keeperOf = ({ id }) => new Keeper(join(folder, name), id);
    const processesOf = async ({ id }) => [...(await keeperOf({ id }).processes()), ...qemuOf(`rigyard-${id}`)];
    const clear = async () => {
      for (const id of await backend.list()) await backend.destroy(id);
    };
    return { backend, open, start, folder, keeperOf, processesOf, clear };
  }

  function setUp() {
    const made = backendIn(scratch());
    onTestFinished(made.clear);
    return made;
  }

  // A cold boot takes seconds, so the cases that leave a machine running share one.
  let shared;
  beforeAll(async () => {
    shared = backendIn(makeFolder());
    shared.machine = await shared.start();
  });
  afterAll(() => shared.clear().then(() => removeTree(shared.folder)));

  test('machines share no disk, randomness, machine id or host name', async () => {
    const { start } = setUp();
    const machines = [shared.machine, ...(await Promise.all(daemon ? [start()] : [start(), start()]))];
    const facts = [];
    for (const machine of machines) {
      facts.push(...(await sh(machine, 'head -c 16 /dev/urandom | base64; cat /etc/machine-id; hostname')).split('\n'));
      expect(await sh(machine, 'ls /mark 2>/dev/null; touch /mark')).toBe('');
    }
    expect(new Set(facts).size).toBe(3 * machines.length);
  });

  test("a guest is root, has the promised tools, and sees neither the host's files nor its network", async () => {
    const { machine } = shared;
    let connections = 0;
    const server = createServer((socket) => (connections++, socket.destroy())).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await eventually(() => server.listening);

    const tools = 'bash git curl socat cc c++ make python3 node npm jq tar gzip xz zip unzip rsync';
    expect(await sh(machine, `id -u; for tool in ${tools}; do command -v $tool >/dev/null || echo $tool; done`)).toBe(
      '0',
    );
    expect(await sh(machine, `test -e ${CHECKOUT}/package.json || echo apart`)).toBe('apart');
    expect(await sh(machine, 'hostname')).not.toBe(hostname());
    expect(await sh(machine, 'ip -o link show up | cut -d: -f2')).toBe('lo');
    expect(await sh(machine, `echo >/dev/tcp/127.0.0.1/${server.address().port}`)).toMatch(/refused/);
    expect(connections).toBe(0);
  });

  test('a frozen machine does no work, and has the time when it thaws', async () => {
    const { machine } = shared;
    await machine.freeze();
    let answered = false;
    const answer = sh(machine, 'echo up').finally(() => (answered = true));
    const frozenAt = Date.now();
    await eventually(() => Date.now() > frozenAt + (EVERYTHING ? 15_000 : 4000));
    expect(answered).toBe(false);
    await machine.thaw();
    expect(await answer).toBe('up');
    const before = Date.now() / 1000;
    const guest = Number(await sh(machine, 'date +%s.%N'));
    expect(guest).toBeGreaterThan(before - 2);
    expect(guest).toBeLessThan(Date.now() / 1000 + 2);
  });

  test('another server adopts a frozen machine, with its files and processes', async () => {
    const { machine, open } = shared;
    const pid = await sh(machine, 'echo kept >/file; sleep 600 >/dev/null 2>&1 & echo $!');
    await machine.freeze();
    machine.link.disconnect();
    shared.machine = await open().adopt(machine.id, signal);
    expect(await sh(shared.machine, `cat /file /proc/${pid}/comm`)).toBe('kept\nsleep');
  });

  // This is the last case that uses the shared machine.
  test('destroying leaves nothing, and can be repeated', async () => {
    const { machine, backend, keeperOf, processesOf } = shared;
    const keeper = keeperOf(machine);
    const processes = await processesOf(machine);
    await backend.destroy(machine.id);
    await backend.destroy(machine.id);
    await machine.lost;
    expect(processes.map((each) => each.commandLine()).filter(Boolean)).toEqual([]);
    expect([await backend.list(), existsSync(keeper.socketFolder)]).toEqual([[], false]);
    await expect(backend.adopt(machine.id, signal)).rejects.toThrow(/ended/);
  });

  booting('a start that is given up leaves nothing', async () => {
    const { start, backend } = setUp();
    const giveUp = new AbortController();
    const report = (stage) => stage === 'starting the machine' && giveUp.abort(new Error('Never mind.'));
    await expect(start({ report, until: giveUp.signal })).rejects.toThrow(/Never mind/);
    expect(await backend.list()).toEqual([]);
  });

  booting('its keeper ends a machine at its deadline, with no server', async () => {
    const { start, backend, processesOf } = setUp();
    // On a slow host the deadline may even come first.
    const machine = await start({ ms: 3000 }).catch(() => undefined);
    await machine?.lost;
    for (const id of await backend.list()) await expect.poll(() => processesOf({ id })).toEqual([]);
  });

  booting('a machine whose agent is killed is reached again, and one whose agent ends for good is not', async () => {
    const { start, backend } = setUp();
    const first = await start();
    sh(first, 'echo kept >/file; kill -9 $PPID').catch(() => {});
    await first.lost;
    const machine = await first.reconnect(signal);
    expect([machine.id, machine.lostPrograms, await sh(machine, 'cat /file')]).toEqual([first.id, true, 'kept']);

    // The agent cannot start without its runtime. A jail can mount nothing over that.
    if (name === 'jail') return;
    sh(machine, 'mount --bind /dev/null /.rigyard/rt/bin/runtime; kill -9 $PPID').catch(() => {});
    expect(await machine.lost).toMatch(/machine ended/);
    await expect(machine.reconnect(signal)).rejects.toThrow(/does not answer/);
    expect(await backend.destroy(machine.id)).toMatch(/guest agent ended/);
  });
});
