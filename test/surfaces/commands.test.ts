import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { collect, eventually, sharedServer, USUAL_BACKENDS } from '../support/home.js';

const MB = 1024 ** 2;

const fileOf = ({ text }) => /\/var\/tmp\/\S+stdout/.exec(text)[0];
/** Checks that the file has the start and the end of the output, and that it and the reply count the gap rightly. */
async function expectGap(rig, reply, total, why) {
  const out = async (command) => (await rig.exec(command)).stdout;
  const [, start = 0, end] = /Only its (?:first (\d+) and )?last (\d+) bytes/.exec(reply.text);
  const mark = `[rigyard: ${total - start - end} of ${total} bytes are missing here: `;
  const file = fileOf(reply);
  expect(reply.text).toContain(why);
  expect(await out(`tail -c +${Number(start) + 2} ${file} | head -n 1`)).toContain(mark);
  expect(await out(`tail -c 4 ${file}; tail -n +3 ${file} | wc -c`)).toBe(`END\n${end}\n`);
}

describe.each(USUAL_BACKENDS)('commands on %s', (backend, settings) => {
  const home = sharedServer(settings);
  let rig;
  beforeAll(async () => void (rig = await home.yard.open({ surface: 'terminal' })));
  afterAll(() => rig.close());
  const out = async (command) => (await rig.exec(command)).stdout;
  const sleeps = () => out("pgrep -fc '^sleep 30[12]'");

  test('status, outputs, stdin, cwd and env', async () => {
    const result = await rig.exec('cat; echo "$PWD $A" >/dev/stderr; exit 3', {
      stdin: 'in',
      cwd: '/tmp',
      env: { A: 'a b' },
    });
    expect(result).toMatchObject({
      exit_code: 3,
      signal: null,
      timed_out: false,
      stdout: 'in',
      stderr: '/tmp a b\n',
      truncated: false,
    });
    expect(await out(['printf', '%s|', '$HOME', '; ls', ''])).toBe('$HOME|; ls||');
    expect(await rig.exec(['no-such-program'])).toMatchObject({ exit_code: 127 });
    await expect(rig.exec('true', { cwd: '/nowhere' })).rejects.toThrow(/^cwd:/);
  });

  test('a loop in the background neither holds the reply nor dies', async () => {
    expect(
      await out('(while :; do echo tick; echo tick >>/tmp/ticks; sleep 0.1; done) & echo $! >/tmp/loop; echo up'),
    ).toContain('up');
    const ticks = async () => Number(await out('wc -l </tmp/ticks'));
    await expect.poll(ticks).toBeGreaterThan((await ticks()) + 3);
    await rig.exec('kill $(cat /tmp/loop)');
  });

  test('a timeout keeps the output, and leaves no process', async () => {
    const result = await rig.exec('echo a; sleep 301 & sleep 302; wait', { timeout_ms: 5000 });
    expect(result).toMatchObject({ timed_out: true, exit_code: null, stdout: 'a\n' });
    await expect.poll(sleeps).toBe('0\n');
  });

  test('so does a cancel, and a caller that hangs up', async () => {
    const running = rig.exec('echo a; sleep 301 & sleep 302; wait');
    await expect.poll(sleeps).toBe('2\n');
    await rig.cancel((await rig.info()).running_actions[0].action_id);
    expect(await running).toMatchObject({ cancelled: true, exit_code: null, stdout: 'a\n' });
    await expect.poll(sleeps).toBe('0\n');

    const hangUp = new AbortController();
    const abandoned = rig.exec('setsid sleep 301 & sleep 302', { signal: hangUp.signal }).catch((error) => error);
    await expect.poll(sleeps).toBe('2\n');
    hangUp.abort(new Error('Gone.'));
    expect((await abandoned).message).toBe('Gone.');
    await expect.poll(sleeps).toBe('0\n');
    const outcomes = (await collect(rig.history())).filter(({ data }) => data.outcome === 'cancelled');
    expect(outcomes).toHaveLength(2);
  });

  test('a character split by a pause is whole, and a bad byte is replaced', async () => {
    expect(await out(String.raw`printf '\xe6'; sleep 0.3; printf '\x97\xa5\xff'`)).toBe('日\ufffd');
  });

  test('so is one that is split between two reads of a job, or on a terminal', async () => {
    const command = String.raw`printf 'a\xe6'; read; printf '\x97\xa5\xff.'`;
    const { job } = await rig.act({ action: 'job_start', command });
    const read = async () => (await rig.act({ action: 'job_read', job, wait_ms: 60_000 })).output;
    expect(await read()).toBe('a');
    await rig.act({ action: 'job_input', job, stdin: '\n' });
    expect(await read()).toBe('日\ufffd.');
    const text = `${command.replace('read', 'sleep 0.3')}\n`;
    expect((await rig.act({ action: 'pty_keys', text, wait_for: 'a日', wait_ms: 60_000 })).found).toBe(true);
  });

  test("a command's input and output are whole around the sizes of a frame and a window", async () => {
    for (const size of [16, 19].flatMap((power) => [-1, 0, 1].map((step) => 2 ** power + step))) {
      const stdin = `${'x'.repeat(size - 3)}日`;
      const { stdout, truncated } = await rig.exec(['cat'], { stdin });
      expect([size, stdout === stdin, truncated]).toEqual([size, true, false]);
    }
  });

  test('each command ends by itself with its own status', async () => {
    const commits =
      'cd $(mktemp -d); git init -q; for i in $(seq 200); do printf "commit refs/heads/m\\ncommitter a <a@a> 0 +0000\\ndata 0\\n"; done | git fast-import --quiet; git log m';
    const statuses = [];
    for (const command of ['set -eu; false', 'exit 3', 'cat', commits, 'echo ok'])
      statuses.push((await rig.exec(command)).exit_code);
    expect(statuses).toEqual([1, 3, 0, 0, 0]);
  });

  test('a signal and a close are named, and are never success', async () => {
    expect(await rig.exec('kill -KILL $$')).toMatchObject({
      exit_code: null,
      signal: 'SIGKILL',
      text: expect.stringContaining('SIGKILL'),
    });
    const doomed = await home.rig();
    const sleeping = doomed.exec('sleep 60').catch((error) => error);
    await eventually(async () => (await doomed.info()).running_actions.length);
    await doomed.close();
    expect(await sleeping).toMatchObject({ code: 'rig_closed', message: expect.stringContaining('closed on request') });
  });

  test('output is whole up to 8 MB, and past that is cut with a flag and a way to the rest', async () => {
    const whole = await rig.exec(`head -c ${8 * MB} /dev/zero | tr '\\0' x`);
    expect([whole.stdout.length, whole.truncated]).toEqual([8 * MB, false]);
    const cut = await rig.exec(`head -c ${8 * MB} /dev/zero | tr '\\0' x; echo END`);
    expect([cut.stdout.length, cut.truncated]).toEqual([8 * MB, true]);
    expect(cut.text.length).toBeLessThanOrEqual(30_000);
    expect(cut.text).toContain('END');
    expect(await out(`tail -c 4 ${/\/var\/tmp\/\S+stdout/.exec(cut.text)[0]}`)).toBe('END\n');
  });

  test.runIf(backend === 'qemu')('on a full disk, the end of a long output takes the place of its middle', async () => {
    const folder = '/var/tmp/rigyard-output';
    const flood = `head -c ${2 * MB} /dev/zero | tr '\\0' x; echo END`;
    await rig.exec(`mkdir -p ${folder}; mount -t tmpfs -o size=1m small ${folder}`);
    onTestFinished(() => rig.exec(`umount ${folder}`));
    await expectGap(rig, await rig.exec(flood), 2 * MB + 4, 'disk was full');
    await rig.exec(`cat /dev/zero >${folder}/filler`);
    expect((await rig.exec(flood)).text).toContain("The rest was not kept: the rig's disk was full.");
  });

  test('stdin is whole up to 8 MB, and past that is refused', async () => {
    expect((await rig.exec('wc -c', { stdin: 'x'.repeat(8 * MB) })).stdout).toBe(`${8 * MB}\n`);
    await expect(rig.exec('wc -c', { stdin: 'x'.repeat(8 * MB + 1) })).rejects.toThrow(/^stdin: must be at most/);
  });

  test('streamed input and output are exact, and arrive while the command runs', async () => {
    const sent = randomBytes(3 * MB);
    const got = [];
    async function* input() {
      yield sent.subarray(0, 10);
      await eventually(() => got.length > 0);
      yield sent.subarray(10);
    }
    await rig.stream(
      { action: 'exec', argv: ['cat'] },
      { input: input(), onOutput: (_channel, bytes) => got.push(bytes) },
    );
    expect(Buffer.concat(got).equals(sent)).toBe(true);
  });

  test('a reader that stalls holds back its own command only', async () => {
    let release: () => void;
    const stop = new AbortController();
    const stalled = rig.stream(
      { action: 'exec', argv: ['yes'] },
      { signal: stop.signal, onOutput: () => stop.signal.aborted || new Promise((resolve) => (release = resolve)) },
    );
    let written = '';
    const holdsStill = async () =>
      written === (written = await out('sleep 1; grep wchar /proc/$(pgrep -x yes)/io')) && written !== '';
    await eventually(holdsStill);
    expect(Number(/\d+/.exec(written)[0])).toBeLessThan(64 * MB);
    stop.abort(new Error('Enough.'));
    release();
    await expect(stalled).rejects.toThrow('Enough.');
    await expect.poll(() => out('pgrep -xc yes')).toBe('0\n');
  });

  test('a job takes input, gives its output once, and stops with its children', async () => {
    const { job } = await rig.act({ action: 'job_start', command: 'sleep 301 & read line; echo "got $line"; wait' });
    await rig.act({ action: 'job_input', job, stdin: 'hello\n' });
    expect(await rig.act({ action: 'job_read', job, wait_ms: 60_000 })).toMatchObject({
      output: 'got hello\n',
      running: true,
    });
    expect((await rig.act({ action: 'job_read', job })).output).toBe('');
    expect(await rig.act({ action: 'job_stop', job })).toMatchObject({ running: false, signal: 'SIGTERM' });
    await expect.poll(sleeps).toBe('0\n');
    await expect(rig.act({ action: 'job_read', job: 99 })).rejects.toMatchObject({ code: 'not_found' });
  });

  test('parking while a download runs breaks neither it nor later streams', async () => {
    await rig.exec(`head -c ${32 * MB} /dev/zero >/tmp/big`);
    const download = await rig.download('/tmp/big');
    expect((await rig.park()).state).toBe('parked');
    expect(await out('echo awake')).toBe('awake\n');
    expect(Buffer.concat(await collect(download))).toHaveLength(32 * MB);
  });
});

describe('at a size that emulation is too slow for', () => {
  const home = sharedServer();

  test('the file of a very long output has its end, and says what it lacks', async () => {
    const rig = await home.rig();
    const out = async (command) => (await rig.exec(command)).stdout;
    const reply = await rig.exec(`head -c ${94 * MB} /dev/zero | tr '\\0' x; echo END`);
    await expectGap(rig, reply, 94 * MB + 4, 'it was too long');
    expect(Number(await out(`wc -c <${fileOf(reply)}`))).toBeLessThanOrEqual(64 * MB);

    const flood = `head -c ${MB} /dev/zero | tr '\\0' x`;
    const removed = await rig.exec(`for i in 1 2 3 4 5; do ${flood}; done; rm /var/tmp/rigyard-output/*; echo END`);
    await expectGap(rig, removed, 5 * MB + 4, 'the file was removed');
    for (let count = 0; count < 10; count++) await rig.exec('seq 9000; seq 9000 >&2');
    expect(await out(`cat ${fileOf(removed)}`)).toContain('removed to make room');
  });

  test('a rig carries 256 commands at once', async () => {
    const rig = await home.rig();
    await rig.exec('mkfifo /tmp/gate');
    const waiting = Array.from({ length: 256 }, (_, index) =>
      rig.exec(`exec 3<>/tmp/gate; touch /workspace/${index}; read -N1 -u3; echo ${index}`),
    );
    await expect.poll(async () => (await rig.exec('ls | wc -l')).stdout).toBe('256\n');
    await rig.exec("printf '%256s' >/tmp/gate");
    expect((await Promise.all(waiting)).map(({ stdout }) => Number(stdout))).toEqual([...waiting.keys()]);
  });

  test('typed text, stdin and variables enter the log by length only', async () => {
    const rig = await home.rig();
    await rig.exec('cat', { stdin: 'hunter2', env: { KEY: 'hunter2' } });
    await rig.act({ action: 'write_file', path: 'a', content: 'hunter2' });
    await rig.act({ action: 'pty_keys', text: 'hunter2' });
    const log = JSON.stringify(await collect(rig.history()));
    expect(log).toContain('"command":"cat"');
    expect(log).not.toContain('hunter2');
  });
});
