import { once } from 'node:events';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { collect, eventually, ON_QEMU, outcomeOf } from '../support/home.js';
import { PrivateDaemon } from '../support/libvirt.js';
import { EVERYTHING } from '../support/scope.js';
import { CAN_MOUNT, homeOnSmallDisk } from '../support/small-disk.js';

const usual = test.runIf(CAN_MOUNT);
const slow = test.runIf(CAN_MOUNT && EVERYTHING);

const FULL = /disk is full.*Free some space/;
const refusal = (message) => ({ code: 'unavailable', message: expect.stringMatching(message) });
const works = (rig) => eventually(() => rig.exec('true').catch(() => false));
const FLOOD = 'head -c 100M /dev/zero | tr "\\0" x | dd of=flood bs=1M iflag=fullblock oflag=direct';

/** A new guest commits its journal within five seconds. If that met the full disk, the rig would be paused for it. */
async function rigWithNothingToWrite(home) {
  const rig = await home.rig();
  await rig.exec('sync');
  return rig;
}

usual('no server starts on a home that is read-only or full, and one does once that is mended', async () => {
  const { home, path, remount, fill, free } = await homeOnSmallDisk(8, ON_QEMU);
  const expectRefusals = async (words) => {
    for (const { status, stderr } of await Promise.all([home.cli(['serve', '--port', '0']), home.cli(['ls'])]))
      expect([status, stderr]).toEqual([1, expect.stringContaining(words)]);
  };
  remount('ro');
  await expectRefusals(`disk is read-only, at ${path}. Make it writable.`);
  remount('rw');
  fill();
  await expectRefusals(`disk is full, at ${path}. Free some space`);
  free();
  expect(await (await home.start()).yard.rigs()).toEqual([]);
});

usual("a rig that fills the host's disk is paused, another goes on, and closing the first mends it", async () => {
  const { home } = await homeOnSmallDisk(64, ON_QEMU);
  await home.start();
  const [greedy, other] = await Promise.all([home.rig(), rigWithNothingToWrite(home)]);
  await expect(greedy.exec(FLOOD)).rejects.toMatchObject(refusal(/rig is paused.*disk is full/));
  await expect(greedy.exec('true')).rejects.toMatchObject(refusal(FULL));
  expect((await other.exec('echo fine')).stdout).toBe('fine\n');
  await expect(home.rig()).rejects.toThrow(FULL);
  await expect(other.checkpoint()).rejects.toMatchObject({
    code: 'disk_short',
    message: expect.stringMatching(/disk is full/),
  });
  expect(home.snapshots()).toEqual([]);

  await greedy.close();
  await works(other);
  expect((await other.exec('echo new >file; sync; cat file')).stdout).toBe('new\n');
  expect((await (await home.rig()).exec('echo up')).stdout).toBe('up\n');
});

usual('a command that meets a full disk runs on once there is room, and its outcome is recorded', async () => {
  const { home, fill, free } = await homeOnSmallDisk(128, ON_QEMU);
  await home.start();
  const rig = await rigWithNothingToWrite(home);
  const write = (name) => `echo begun; yes | head -c 20M >${name}; sync; echo written`;
  await eventually(() => statSync(join(home.folder, 'events.db-reserve')).size === 16 * 1024 ** 2);
  const streamed = home.spawn(['exec', rig.id, '--', 'sh', '-c', `echo waiting; read _; ${write('a')}`]);
  await once(streamed.stdout, 'data');
  fill();
  const plain = rig.exec(`${write('b')}; exit 7`);
  await expect(plain).rejects.toMatchObject(refusal(/rig is paused.*will run on: do not start it again/));
  expect(String((await once(streamed.stderr, 'data'))[0])).toMatch(/rig is paused/);
  streamed.stdin.end('\n');
  const outcome = outcomeOf(streamed);

  free();
  expect(await outcome).toMatchObject({ status: 0, stdout: 'begun\nwritten\n' });
  const exitCodes = async () => (await home.events(rig, 'ActionEnded')).map(({ data }) => data.result?.exit_code);
  await expect.poll(exitCodes).toContain(7);
});

usual('with no room for its event no action runs, a rig still closes, and nothing acknowledged is lost', async () => {
  const { home, fill, free } = await homeOnSmallDisk(64, ON_QEMU);
  await home.start();
  const [rig, other] = await Promise.all([home.rig(), home.rig()]);
  await eventually(() => statSync(join(home.folder, 'events.db-reserve')).size === 16 * 1024 ** 2);
  await rig.exec('echo before$((1+1))');
  fill();
  await rig.recording.index();

  // Tokens with long rules use up the reserve, and run nothing that could be caught half-way.
  const allow = Array.from({ length: 200 }, (_, index) => `${`${'x'.repeat(58)}.`.repeat(4)}h${index}.test`);
  const padding = `# ${'x'.repeat(100_000)}`;
  let refused;
  for (let count = 0; !refused; count++)
    await home.yard.createToken({ name: `t${count}`, kind: 'agent', allow }).catch((error) => (refused = error));
  expect(refused).toMatchObject(refusal(FULL));
  await expect(rig.exec(['touch', '/dev/shm/unrecorded', padding, padding, padding, padding])).rejects.toMatchObject(
    refusal(FULL),
  );
  expect((await other.close()).state).toBe('closed');

  free();
  await works(rig);
  expect((await rig.exec('ls /dev/shm')).stdout).toBe('');
  expect(await rig.recording.search('before2')).not.toEqual([]);
  const types = (await collect(rig.history())).map(({ type }) => type);
  expect(types.filter((type) => type === 'ActionEnded')).toEqual(
    types.filter((type) => type === 'ActionStarted').map(() => 'ActionEnded'),
  );
  expect((await home.cli(['audit', 'verify'])).status).toBe(0);
});

slow('a paused rig outlasts a park and its server, and has all that it wrote', async () => {
  const { home, remount } = await homeOnSmallDisk(64, ON_QEMU);
  await home.start();
  const { id } = await home.rig();
  const rig = () => home.yard.rig(id);
  const { job } = await rig().act({ action: 'job_start', command: `sleep 1; ${FLOOD}` });
  await expect(rig().exec('sleep 600')).rejects.toMatchObject(refusal(FULL));
  await rig().park();
  await expect(rig().exec('true')).rejects.toMatchObject(refusal(FULL));
  await home.stop('SIGKILL');
  await home.start();
  await expect(rig().exec('true')).rejects.toMatchObject(refusal(/rig is paused/));

  remount('size=256m');
  await works(rig());
  await expect.poll(async () => (await rig().act({ action: 'job_read', job })).exit_code).toBe(0);
  const read = await rig().exec('dd if=flood bs=1M iflag=direct status=none | tr -cd x | wc -c');
  expect(read.stdout).toBe(`${100 * 1024 ** 2}\n`);
});

slow('a rig runs on by itself once there is room, and a snapshot that has none is undone', async () => {
  const { home, remount } = await homeOnSmallDisk(64, ON_QEMU);
  await home.start();
  const rig = await home.rig();
  await expect(rig.checkpoint()).rejects.toMatchObject({ code: 'disk_short' });
  expect(home.snapshots()).toEqual([]);
  await expect(rig.exec(FLOOD)).rejects.toMatchObject(refusal(FULL));
  remount('size=1g');
  await works(rig);
  await rig.checkpoint();
  expect((await rig.exec('dmesg | grep -c "I/O error"')).stdout).toBe('0\n');
});

slow('a rig on libvirt is paused too, and has all that it had cached', async () => {
  const { home, remount } = await homeOnSmallDisk(96, '');
  const daemon = Object.assign(new PrivateDaemon('session'), { prefix: home.prefix });
  await daemon.start();
  onTestFinished(() => daemon.remove());
  home.configure(`${ON_QEMU}backend = "libvirt"\n${daemon.settings}[qemu]\naccelerator = "tcg"`);
  const rig = await (await home.start()).rig();
  await expect(rig.exec('yes | head -c 100M >flood; sync; touch done')).rejects.toMatchObject(refusal(FULL));
  remount('size=256m');
  await works(rig);
  await expect.poll(async () => (await rig.exec('test -e done')).exit_code).toBe(0);
  const read = await rig.exec('dd if=flood bs=1M iflag=direct status=none | tr -cd y | wc -c');
  expect(read.stdout).toBe(`${50 * 1024 ** 2}\n`);
});
