import { SerializeAddon } from '@xterm/addon-serialize';
import xterm from '@xterm/headless';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Tape } from '../../src/actors/recording/tape.js';
import { Masks } from '../../src/actors/workspace/masks.js';
import { LIMITS } from '../../src/protocol/limits.js';
import { plainText } from '../../src/protocol/model-text.js';
import { Transcript } from '../../src/surfaces/shared/shell/transcript.js';
import { collect, freshHome } from '../support/home.js';
import { seeded } from '../support/seeded.js';

// No other text has a Q or a Z, so one of them in a recording is a part of a secret.
const TOKEN = `ghp_${'QZ'.repeat(20)}`;
const PHRASE = 'QZ ZQQ QZZ';
const KEY = `-----BEGIN PRIVATE KEY-----\n${`${'Q'.repeat(64)}\n`.repeat(4)}ZZ==\n-----END PRIVATE KEY-----`;
const SECRETS = `echo ${TOKEN} https://u:QZQZQZ@a.test ${PHRASE} end`;

const masks = new Masks();
await masks.learn({
  workspaces: { all: async () => [{ name: 'default', secrets: [{ name: 'PHRASE' }], logins: [] }] },
  secretValue: async () => PHRASE,
});

function recording() {
  const tape = new Tape(
    { now: () => 0 },
    () => {},
    () => masks.mostWords('default'),
  );
  tape.running = true;
  const stretches = [];
  const store = (isLast = false) => void stretches.push(tape.cut({ isLast }));
  const stored = async () => {
    store(true);
    const entries = await Promise.all(stretches.filter(Boolean).map((each) => masks.maskStretch('default', each)));
    return entries.flatMap(({ opening, entries }) => [...opening, ...entries].map(({ text }) => text)).join('\n');
  };
  return { tape, store, stored };
}

test('no part of a secret is recorded, however a terminal is typed into, coloured and redrawn', async () => {
  const steps = fc.array(
    fc.tuple(fc.nat(SECRETS.length), fc.constantFrom('store', 'colour', 'redraw', 'lose', 'sum'), fc.nat(7)),
    { maxLength: 25 },
  );
  const property = fc.asyncProperty(steps, async (steps) => {
    const { tape, store, stored } = recording();
    const screen = new xterm.Terminal({ cols: 40, rows: 10, allowProposedApi: true });
    const serializer = new SerializeAddon();
    screen.loadAddon(serializer);
    let typed = 0;
    for (const [upTo, step, number] of [...steps.sort(([a], [b]) => a - b), [SECRETS.length, 'store']]) {
      const text = SECRETS.slice(typed, (typed = upTo)) + (step === 'colour' ? `\x1b[3${number}m` : '');
      await new Promise((done) => screen.write(text, done));
      if (step !== 'lose') tape.print('pty:main', text);
      if (step === 'store') store();
      if (step === 'redraw' || step === 'lose') tape.redraw('pty:main', screen, serializer.serialize());
      if (step === 'redraw' && number % 2) tape.print('pty:main', `\r\x1b[K${SECRETS.slice(0, typed)}`);
      if (step === 'sum') tape.sumUp('pty:main', screen, serializer.serialize());
    }
    expect(await stored()).toMatch(/^[^QZ]*masked: PHRASE[^QZ]*$/);
  });
  await fc.assert(property, seeded(200));
});

test("no part of a secret is recorded, wherever a command's output is cut or skipped", async () => {
  const property = fc.asyncProperty(fc.nat(400), fc.integer({ min: 1024, max: 70_000 }), async (shift, piece) => {
    const output = Buffer.from(`${'.'.repeat(shift)}\n${`${SECRETS}\n${KEY}\n`.repeat(800)}`);
    const { tape, store, stored } = recording();
    const transcript = new Transcript({ recording: tape });
    for (let at = 0; at < output.length; at += piece) {
      transcript.add(output.subarray(at, at + piece));
      transcript.add(Buffer.from('\na warning\n'), 'stderr');
      if (at % 3 === 0) store();
    }
    transcript.end();
    tape.result('act', plainText('', [{ label: 'stdout', text: String(output) }]), undefined);
    const text = await stored();
    expect([/.{0,80}[QZ]{2}.{0,20}/s.exec(text)?.[0], text.includes('too fast')]).toEqual([undefined, true]);
  });
  await fc.assert(property, seeded(5));
});

test.each([10, 30, 60, 78])(
  'a stretch that fills up %i characters into a line keeps no part of its secrets',
  async (cut) => {
    const { tape, stored } = recording();
    tape.print('commands', `${'\n'.repeat(LIMITS.stretchBytes - 300)}`);
    tape.print('commands', SECRETS.slice(0, cut));
    tape.print('commands', `${SECRETS.slice(cut)}\n${'.\n'.repeat(100)}`);
    expect(/.{0,40}[QZ].{0,20}/.exec(await stored())?.[0]).toBeUndefined();
  },
);

test("a real shell's wrapped line, grep's colours and a job that is read in the middle of a secret are masked", async () => {
  const home = await freshHome().start();
  const rig = await home.rig();
  await rig.act({ action: 'pty_keys', text: `: ${'.'.repeat(40)} `, cols: 80, rows: 24 });
  for (const text of `${TOKEN} ${TOKEN}`.match(/.{1,17}/g)) await rig.act({ action: 'pty_keys', text });
  await rig.act({ action: 'pty_keys', text: ' ', cols: 70, rows: 24 });
  await rig.exec(`echo ${TOKEN} | grep --color=always ghp_.`);
  const { job } = await rig.act({
    action: 'job_start',
    command: `T=${TOKEN}; printf "a %s" \${T:0:20}; read; echo \${T:20}`,
  });
  expect((await rig.act({ action: 'job_read', job, wait_ms: 30_000 })).output).toBe(`a ${TOKEN.slice(0, 20)}`);
  await rig.act({ action: 'job_input', job, stdin: '\n' });
  await rig.act({ action: 'job_read', job, wait_ms: 30_000 });
  await rig.close({ discard: true });
  const text = String(Buffer.concat(await collect(await home.yard.exportReplay('jsonl', { rig: rig.id }))));
  expect(text).toContain('a ghp_[masked: 40 characters]');
  expect(/.{0,200}(QZ|ZQ).{0,60}/.exec(text)?.[0]).toBeUndefined();
});
