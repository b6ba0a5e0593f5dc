import { createHash, randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { createServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { collect, eventually, freshHome, ON_JAIL, ON_QEMU, sharedServer } from '../support/home.js';
import { httpServer, listen, MAPPED, TRUSTING } from '../support/outside.js';

const sh = async (rig, command) => (await rig.exec(command)).stdout.trim();
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
/** What it counts is in its memory alone. */
const COUNTER = 'n=0; while read -r _; do echo "count $((++n))"; done';
const WHO = 'head -c 16 /dev/urandom | od -An -tx1; cat /etc/machine-id; hostname';
const DROP_CACHES = 'sync; echo 3 >/proc/sys/vm/drop_caches';

/** Each keeps writing lines of the time in nanoseconds, the host name, and what the kernel and OpenSSL give it. */
const DRAWERS = {
  node: `const [crypto, kernel] = [require("crypto"), fs.openSync("/dev/urandom")];
    setInterval(() => {
      const [time, name, bytes] = [process.hrtime.bigint(), os.hostname(), Buffer.alloc(16)];
      fs.readSync(kernel, bytes);
      const drawn = [bytes, crypto.randomBytes(16), crypto.createECDH("prime256v1").generateKeys()];
      console.log([time, name, ...drawn.map((each) => each.toString("hex"))].join(" "));
    }, 20)`,
  python3: `import _ssl, os, time
while not time.sleep(0.01): print(time.monotonic_ns(), os.uname()[1], _ssl.RAND_bytes(16).hex(), flush=True)`,
};

/** What a drawer has drawn in each rig since their snapshot. Until then, the times are the same in all of them. */
async function drawnSinceFork(rigs, program) {
  const last = `tail -n 3 /dev/shm/${program} | grep -c $(hostname)`;
  const read = `until [ $(${last}) = 3 ]; do sleep 0.1; done; pkill -x ${program}; cat /dev/shm/${program}`;
  const all = await Promise.all(
    rigs.map(async (rig) => (await sh(rig, read)).split('\n').map((line) => line.split(' '))),
  );
  return all.map((lines) => lines.filter(([time]) => !all.every((others) => others.some(([other]) => other === time))));
}

async function count(rig) {
  await rig.act({ action: 'job_input', job: 1, stdin: '\n' });
  return (await rig.act({ action: 'job_read', job: 1, wait_ms: 60_000 })).output.trim();
}

test.each([
  ['auto', 'dirty_pages'],
  ['migration', 'migration'],
])('with the method %s, forks have the memory, processes and disk, and are their own', async (setting, method) => {
  const home = await freshHome(`${ON_QEMU}[qemu]\nsnapshot_method = "${setting}"`).start();
  const parent = await home.rig({ conversation: 'c', allow: ['a.test'] });
  const bytes = randomBytes(3_000_000);
  await parent.upload('/workspace/flushed', bytes);
  await parent.exec('sync; cp flushed /dev/shm/held; cp flushed cached; echo "10.0.0.1 mine" >>/etc/hosts');
  await parent.act({ action: 'job_start', command: COUNTER });
  expect(await count(parent)).toBe('count 1');

  const drawers = setting === 'auto' ? ['node', 'python3'] : [];
  for (const program of drawers) {
    const command = `${program} ${program === 'node' ? '-e' : '-c'} '${DRAWERS[program]}' >/dev/shm/${program}`;
    await parent.act({ action: 'job_start', command });
    await parent.exec(`until [ -s /dev/shm/${program} ]; do sleep 0.1; done`);
  }

  const forks = await parent.fork({ count: 2 });
  expect((await home.events(parent, 'ActionEnded')).at(-1).data.result.method).toBe(method);
  for (const program of drawers) {
    const drawn = await drawnSinceFork([parent, ...forks], program);
    // A fork gets its name as its kernel is reseeded, so no program has run in it before that.
    const names = drawn.flatMap((lines) => [...new Set(lines.map(([, name]) => name))]);
    expect([names.length, new Set(names).size]).toEqual([3, 3]);
    const values = drawn.flat().flatMap((line) => line.slice(2));
    expect(new Set(values).size).toBe(values.length);
  }
  const said = await Promise.all([parent, ...forks].map((rig) => sh(rig, WHO)));
  expect(new Set(said.flatMap((text) => text.split('\n'))).size).toBe(9);
  expect([await count(forks[0]), await count(forks[0]), await count(forks[1]), await count(parent)]).toEqual(
    [2, 3, 2, 2].map((number) => `count ${number}`),
  );
  const [first, second] = await Promise.all(forks.map((fork) => fork.info()));
  expect(first).toMatchObject({ state: 'ready', conversation: 'c', allow: ['a.test'], parent: { rig: parent.id } });
  expect(first.copied_programs).toEqual(expect.arrayContaining(['bash', ...drawers]));
  expect(first.copied_programs).not.toContain('rigyard-agent');
  expect(new Set(['default', first.slot, second.slot]).size).toBe(3);

  await Promise.all([parent.exec('rm flushed; sync').then(() => parent.close()), forks[1].close()]);
  await forks[0].exec('echo child >own');
  await home.stop('SIGKILL');
  const [grandchild] = await (await home.start()).yard.rig(first.id).fork();
  await home.yard.rig(first.id).close();
  const before = Date.now();
  const seen = await sh(grandchild, `date +%s; ${DROP_CACHES}; cat own; grep -c "mine\\|$(hostname)" /etc/hosts`);
  expect(seen.split('\n').slice(1)).toEqual(['child', '2']);
  expect(Number.parseInt(seen, 10)).toBeGreaterThanOrEqual(Math.floor(before / 1000) - 2);
  expect(await sh(grandchild, 'sha256sum flushed cached /dev/shm/held | cut -c-64 | uniq')).toBe(sha256(bytes));
  expect(await count(grandchild)).toBe('count 4');
  expect((await grandchild.family()).map((rig) => rig.parent?.rig)).toEqual([
    undefined,
    parent.id,
    parent.id,
    first.id,
  ]);

  await grandchild.close();
  expect([await home.leftovers(), home.snapshots()]).toEqual([[], []]);
});

describe('in one home', () => {
  const home = sharedServer(`${ON_QEMU}${MAPPED}`, TRUSTING);

  test('a park and a fork in the middle of streams: the old ones go on or fail, new ones work, and each has its own ports', async () => {
    const endless = await httpServer((request, response) => {
      if (request.url === '/hello') return response.end('hello');
      const timer = setInterval(() => response.write(Buffer.alloc(10_000)), 50);
      response.on('close', () => clearInterval(timer));
    });
    const url = `http://a.test:${endless.port}`;
    const parent = await home.rig({ allow: [`a.test:${endless.port}`] });
    await parent.act({ action: 'job_start', command: `curl -so /dev/null ${url}/` });
    await parent.act({
      action: 'job_start',
      command:
        'hostname >index.html; while :; do /.rigyard/rt/bin/busybox httpd -f -p 18731 & echo $! >pid; wait; done',
    });
    const terminal = await parent.terminal();
    let shown = '';
    void (async () => {
      for await (const event of terminal) shown += event.bytes ? Buffer.from(event.bytes) : '';
    })().catch(() => {});
    await terminal.write('i=0; while sleep 0.2; do echo "tick $((++i))."; done\r');
    const portOf = async (rig) => (await eventually(async () => (await rig.ports())[0]?.url)) as string;
    const [parentUrl] = await Promise.all([
      portOf(parent),
      eventually(() => shown.includes('tick 1.') && endless.requests[0]),
    ]);

    await parent.park();
    await parent.exec('for i in 1 2 3 4 5; do kill $(<pid); sleep 0.1; done');
    await parent.exec('until curl -s localhost:18731; do sleep 0.1; done');

    const [fork] = await parent.fork();
    const ticks = shown.length;
    await eventually(() => shown.length > ticks + 20);
    await eventually(async () => !(await fork.act({ action: 'job_list' })).jobs[0].running);
    expect((await parent.act({ action: 'job_list' })).jobs[0].running).toBe(true);
    expect(await sh(fork, `hostname >index.html; curl -s ${url}/hello`)).toBe('hello');
    expect((await fork.act({ action: 'pty_screen', wait_for: 'tick' })).screen).toContain('tick');

    const page = async (address) => (await (await fetch(address)).text()).trim();
    expect(await page(await portOf(fork))).toBe(await sh(fork, 'hostname'));
    expect(await page(parentUrl)).toBe(await sh(parent, 'hostname'));
    await parent.close();
    await listen(createServer(), Number(new URL(parentUrl).port));
    expect(await page(await portOf(fork))).toBe(await sh(fork, 'hostname'));
    await fork.close();
  });

  test('a rewind restores memory and disk, cancels what runs, keeps viewers and ports, and only adds to the log', async () => {
    const rig = await home.rig();
    await rig.act({ action: 'job_start', command: COUNTER });
    await rig.act({
      action: 'job_start',
      command: 'echo early >index.html; /.rigyard/rt/bin/busybox httpd -f -p 18732',
    });
    await rig.act({ action: 'pty_keys', text: 'word=early\n' });
    const [{ url }] = await eventually(() => rig.ports().then((ports) => ports[0]?.url && ports));
    const name = await sh(rig, 'hostname');
    await rig.checkpoint('Before');
    const random = await sh(rig, 'head -c 16 /dev/urandom | base64');
    expect(await count(rig)).toBe('count 1');
    await rig.exec('echo late >index.html; sync');
    await rig.checkpoint();

    const terminal = await rig.terminal();
    let shown = '';
    void (async () => {
      for await (const event of terminal) shown += event.bytes ? Buffer.from(event.bytes) : '';
    })().catch(() => {});
    await terminal.write('word=late; echo "is $word."\r');
    const running = rig.exec('touch /tmp/begun; sleep 600').catch((error) => error);
    await eventually(async () => shown.includes('is late.') && (await rig.exec('test -e /tmp/begun')).exit_code === 0);
    const log = await collect(rig.history());

    await rig.rewind(' before ');
    expect(await running).toMatchObject({ code: 'cancelled', message: expect.stringContaining('rewound') });
    await eventually(() => shown.includes('\x1bc'));
    await terminal.write('echo "is $word."\r');
    await eventually(() => shown.includes('is early.'));
    expect(await sh(rig, 'head -c 16 /dev/urandom | base64')).not.toBe(random);
    expect([await count(rig), await sh(rig, `${DROP_CACHES}; hostname`), await (await fetch(url)).text()]).toEqual([
      'count 1',
      name,
      'early\n',
    ]);
    expect((await collect(rig.history())).slice(0, log.length)).toEqual(log);

    await rig.park();
    await rig.rewind();
    expect(await sh(rig, 'cat index.html')).toBe('late');
    expect(await home.keepers()).toHaveLength(1);

    // A rewind that cannot be done leaves the rig as it is.
    const [{ data }] = await home.events(rig, 'CheckpointMade');
    rmSync(join(home.folder, 'snapshots', data.snapshot, 'state'));
    await expect(rig.rewind('before')).rejects.toThrow('The rig is as it was');
    expect(await sh(rig, 'cat index.html')).toBe('late');
    await rig.close();
    expect([await home.leftovers(), home.snapshots()]).toEqual([[], []]);
  });
});

test('a snapshot past the disk budget is refused, and the rig goes on', async () => {
  const home = await freshHome(`${ON_QEMU}[snapshots]\ndisk_budget = "10 mb"`).start();
  const rig = await home.rig();
  await expect(rig.fork()).rejects.toMatchObject({
    code: 'disk_short',
    message: expect.stringContaining('disk_budget'),
  });
  expect([await sh(rig, 'echo on'), home.snapshots(), (await home.yard.rigs()).length]).toEqual(['on', [], 1]);
});

test('a backend that cannot says so', async () => {
  const home = await freshHome(ON_JAIL).start();
  const rig = await home.rig();
  for (const tried of [() => rig.fork(), () => rig.checkpoint(), () => rig.rewind()])
    await expect(tried()).rejects.toThrow(/jail backend cannot be forked.*qemu/);
  expect(await rig.info()).toMatchObject({ state: 'ready', can_fork: false });
});

test('a spare machine has served no one, tells the time, and outlives its own deadline with its rig', async () => {
  const home = await freshHome(`${ON_QEMU}[pool]\nidle = "12s"`).start();
  expect(await home.keepers()).toEqual([]);
  const first = await home.rig();
  const seen = await sh(first, `touch /tmp/been; ${WHO}`);
  // On a busy host a spare may expire before it is ready, and then takes another open.
  let spare;
  while (!spare) {
    await eventually(async () => (await home.yard.usage()).pool.memory_bytes > 0);
    const { pool } = await eventually(() =>
      home.yard.usage().then((now) => (now.pool.machines || !now.pool.memory_bytes) && now),
    );
    const waiting = (await home.keepers()).map(({ id }) => id);
    const rig = await home.rig();
    if (pool.machines && waiting.includes((await home.events(rig, 'RigReady'))[0].data.machine_id)) spare = rig;
  }
  const openedAt = Date.now();
  const [time, ...lines] = (await sh(spare, `date +%s; ls /tmp/been; ${WHO}`)).split('\n');
  expect(Number(time)).toBeGreaterThanOrEqual(Math.floor(openedAt / 1000) - 1);
  expect(new Set([...lines.map((line) => line.trim()), ...seen.split('\n')]).size).toBe(6);

  await eventually(async () => Date.now() > openedAt + 17_000 && (await home.yard.usage()).pool.memory_bytes === 0);
  expect(await sh(spare, 'echo on')).toBe('on');
  await Promise.all((await home.yard.rigs()).map(({ id }) => home.yard.rig(id).close()));
  await expect.poll(() => home.leftovers()).toEqual([]);
});
