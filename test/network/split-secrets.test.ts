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

test('no part of a secret is recorded, however slowly a terminal prints it, coloured and redrawn', async () => {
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

test.each([
  'Authorization: Bearer QZ1QZ2QZ3 ',
  '"Authorization: Bearer QZ1QZ2QZ3",',
  '\x1b[1mAuthorization\x1b[0m: Bearer QZ1QZ2QZ3 ',
  `curl ${'-v '.repeat(100)}-u ada:QZQZ; `,
  'aws_secret_access_key = ' + `${'QZ1'.repeat(13)}Q `,
])('no cut in one long line parts a secret from the words that it is known by: %#', async (unit) => {
  const property = fc.asyncProperty(fc.nat(unit.length), fc.integer({ min: 3000, max: 70_000 }), async (pad, piece) => {
    const output = Buffer.from(unit.repeat(300_000 / unit.length) + '.'.repeat(pad));
    const { tape, stored } = recording();
    const transcript = new Transcript({ recording: tape });
    for (let at = 0; at < output.length; at += piece) {
      transcript.add(output.subarray(at, at + piece));
      tape.print('commands', '\nanother command\n');
    }
    transcript.end();
    tape.result('act', plainText('', [{ label: 'stdout', text: String(output) }]), undefined);
    const text = await stored();
    expect([text.indexOf('QZ'), text.includes('too fast')]).toEqual([-1, true]);
  });
  await fc.assert(property, seeded(4));
});

test('commands that print slowly at the same time keep their secrets whole, and lose nothing', async () => {
  const output = `${SECRETS} Authorization: Bearer QZ1QZ2\n${KEY}\nno line break`;
  const property = fc.asyncProperty(fc.array(fc.tuple(fc.nat(2), fc.nat(60)), { maxLength: 60 }), async (turns) => {
    const { tape, stored } = recording();
    const commands = [0, 1, 2].map(() => ({ transcript: new Transcript({ recording: tape }), at: 0 }));
    for (const [index, chars] of [...turns, [0, 1000], [1, 1000], [2, 1000]]) {
      const command = commands[index];
      command.transcript.add(Buffer.from(output.slice(command.at, (command.at += chars))));
    }
    for (const { transcript } of commands) transcript.end();
    const text = await stored();
    expect([/.*[QZ].*/.exec(text)?.[0], text.match(/no line break/g).length]).toEqual([undefined, 3]);
  });
  await fc.assert(property, seeded(50));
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

test("a real shell's wrapped line, grep's colours and a job that is read or written in the middle of a secret are masked", async () => {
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
  const reader = await rig.act({ action: 'job_start', command: 'cat >/dev/null' });
  const bot = (await home.principal({ name: 'bot', kind: 'agent' })).yard.rig(rig.id);
  for (const stdin of [`in ${TOKEN.slice(0, 20)}`, `${TOKEN.slice(20)}\nnever ended`])
    await bot.act({ action: 'job_input', job: reader.job, stdin });
  await rig.close({ discard: true });
  const text = String(Buffer.concat(await collect(await home.yard.exportReplay('jsonl', { rig: rig.id }))));
  expect(text).toContain('a ghp_[masked: 40 characters]');
  expect(text).toContain('"typed":"in ghp_[masked: 40 characters]\\nnever ended"');
  expect(/.{0,200}(QZ|ZQ).{0,60}/.exec(text)?.[0]).toBeUndefined();
});
