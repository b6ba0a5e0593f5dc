import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hostQuestion, requireYes } from '../../src/actors/access/host-confirmation.js';
import { OWNER } from '../../src/actors/access/owner.js';
import { Tape } from '../../src/actors/recording/tape.js';
import { Masks } from '../../src/actors/workspace/masks.js';
import { authorOf } from '../../src/protocol/principal.js';
import { Screens } from '../../src/protocol/screens.js';
import { collect, freshHome } from '../support/home.js';
import { seeded } from '../support/seeded.js';
import { ADA, standInCore, VIEWER } from '../support/stand-in-core.js';

const TOKEN = `ghp_${'T0ken'.repeat(8)}`;

async function shown(pieces: string[]) {
  const entries = pieces.map((text) => ({ kind: 'print' as const, at: '', track: 'main', text }));
  const masked = await new Masks().maskStretch('default', { opening: [], entries });
  return masked.entries.map(({ text }) => text).join('');
}

/** What the log keeps of an action's input. */
function logged(input) {
  const append = (_stream, _expected, [{ data }]) => data.input;
  return new Masks()
    .guard({ append })
    .append('rig', {}, [{ type: 'ActionStarted', workspace: 'default', data: { input } }]);
}

test('secrets are masked in events, recordings and exports, and reach the command all the same', async () => {
  const home = await freshHome().start();
  const rig = await home.rig();
  await home.yard.setSecret('API_KEY', { value: 'st0red-value', hosts: ['a.test'] });
  const words = `st0red-value https://u:passw0rd@a.test 'Authorization: Bearer be4rer' ${TOKEN}`;
  expect((await rig.exec(`echo ${words}; cat`, { stdin: words })).stdout).toContain('passw0rd');
  await rig.act({ action: 'write_file', path: 'file', content: words });
  const bot = await home.principal({ name: 'bot', kind: 'agent' });
  await bot.yard.rig(rig.id).exec('wc -c', { stdin: `${'.'.repeat(29_975)}${TOKEN}` });
  await home.yard.setSecret('PHRASE', { value: 'st0red open sesame', hosts: ['a.test'] });
  const viewer = await home.principal({ name: 'vic', kind: 'person', role: 'viewer' });
  for (const length of [265, 270, 275])
    await expect(viewer.yard.rig(rig.id).exec(`${'.'.repeat(length)} st0red open sesame`)).rejects.toThrow();
  await rig.close({ discard: true });
  const [{ data }] = await home.events(rig, 'ActionStarted');
  expect(data.input).toMatchObject({
    command:
      "echo [masked: API_KEY] https://u:[masked: 8 characters]@a.test 'Authorization: Bearer [masked: 6 characters]' ghp_[masked: 40 characters]; cat",
    masked: 4,
  });
  const exports = [
    home.yard.exportAudit('jsonl'),
    ...['jsonl', 'asciicast'].map((format) => home.yard.exportReplay(format, { rig: rig.id })),
  ];
  for (const each of exports) {
    const text = String(Buffer.concat(await collect(await each)));
    expect([text.includes('[masked: API_KEY]'), /st0red|passw0rd|be4rer|T0ken/.test(text)]).toEqual([true, false]);
  }
  expect((await home.yard.verifyAudit()).fault).toBeNull();
});

test('a mask is the same wherever the output is cut', async () => {
  const text = `a ${TOKEN} b https://u:passw0rd@a.test\r\n-----BEGIN PRIVATE KEY-----\r\n${'K'.repeat(64)}\r\nKK==\r\n-----END PRIVATE KEY-----`;
  const property = fc.asyncProperty(fc.array(fc.nat(text.length), { maxLength: 40 }), async (cuts) => {
    const places = [0, ...cuts.sort((a, b) => a - b), text.length];
    expect(await shown(places.slice(1).map((end, index) => text.slice(places[index], end)))).toBe(await shown([text]));
  });
  await fc.assert(property, seeded(200));
  expect(await shown([text])).not.toMatch(/T0ken|passw0rd|KK/);
});

test('a long text is masked in slices, with other work between them', async () => {
  const line = `\x1b[32mok\x1b[0m ${TOKEN}\r\n`;
  let turns = 0;
  let turn = setImmediate(function count() {
    turns++;
    turn = setImmediate(count);
  });
  expect(await shown([line.repeat(6000)])).toBe((await shown([line])).repeat(6000));
  clearImmediate(turn);
  expect(turns).toBeGreaterThan(0);
});

test('a secret that is typed across stretches is masked in each, and nothing else is lost', async () => {
  const text = `\x1b[1m$ \x1b[0mecho ${TOKEN} https://u:passw0rd@a.test end`;
  const size = { cols: 80, rows: 24 };
  const property = fc.asyncProperty(
    fc.array(fc.tuple(fc.nat(text.length), fc.boolean()), { maxLength: 40 }),
    async (pauses) => {
      const tape = new Tape({ now: () => 0 }, () => {});
      tape.running = true;
      const stretches = [];
      let typed = 0;
      for (const [upTo, stores] of [...pauses.sort(([a], [b]) => a - b), [text.length, true]]) {
        tape.print('pty:main', text.slice(typed, (typed = upTo)));
        tape.sumUp('pty:main', size, text.slice(0, upTo));
        if (stores) stretches.push(tape.cut({ isLast: false }));
      }
      stretches.push(tape.cut());
      const stored = await Promise.all(
        stretches.filter(Boolean).map((stretch) => new Masks().maskStretch('default', stretch)),
      );
      const played = stored.flatMap(({ entries }) => entries.map((entry) => entry.text)).join('');
      expect(played).toBe(await shown([text]));
      for (const { opening, entries } of stored) {
        const screens = new Screens();
        for (const entry of [...opening, ...entries]) screens.apply(entry);
        expect(played.startsWith(screens.terminals.get('pty:main').text)).toBe(true);
      }
    },
  );
  await fc.assert(property, seeded(200));
});

test.each([
  ['gsk_', 'a1'.repeat(26)],
  ['SG.', `${'a'.repeat(22)}.${'b'.repeat(43)}`],
  ['shpat_', 'a1'.repeat(16)],
  ['lin_api_', 'a1'.repeat(20)],
  ['ntn_', '1'.repeat(11) + 'a'.repeat(35)],
  ['ops_', 'ey'.repeat(100)],
  ['hvs.', 'a1'.repeat(48)],
  ['dckr_pat_', 'a-1'.repeat(9)],
  ['tskey-auth-', `${'a'.repeat(12)}-${'b'.repeat(32)}`],
  ['glsa_', `${'a'.repeat(32)}_${'1'.repeat(8)}`],
  ['figd_', 'a1'.repeat(20)],
  ['dapi', 'a1'.repeat(16)],
  ['https://hooks.slack.com/services/T01/B01/', 'a1'.repeat(12)],
])('a token that starts with %s is masked', async (prefix, secret) => {
  expect(await shown([`a ${prefix}${secret} b`])).toBe(`a ${prefix}[masked: ${secret.length} characters] b`);
});

test.each([
  ['Pa$sw0rd', '8'],
  ['a&qL7x;b', '8'],
  ['x$k3x9q2&Z', '9'],
  ['a;q*L7xW;b', '9'],
  ['p@ss', '4'],
  ['$ecret', '6'],
  ['P#ß?{w}', '7'],
  ['a>Makefile;b', '1>Makefile;1'],
  ['x;reboot;yz', '1;reboot;2'],
  ['x;buildAll&qL7x;yz', '1;buildAll&4;2'],
  ['x;{rm,qL};yz', '1;{rm,qL};2'],
  ['a;touch${IFS}RAN;b', '1;touch${IFS}RAN;1'],
  ['x$IFS*$IFS', '1$IFS*$IFS'],
])('of the password %s, only what could be a command stays, wherever it stands', async (password, parts) => {
  const masked = parts.replaceAll(/\d/g, (digit) => {
    const count = parts === digit ? password.length : Number(digit);
    return `[masked: ${count} character${count > 1 ? 's' : ''}]`;
  });
  for (const command of ['curl URL', "echo 'URL' > s; . ./s", "e''val 'URL'", 'flock l -c "URL"', 'URL']) {
    const [given, expected] = [password, masked].map((each) => command.split('URL').join(`https://u:${each}@a.test`));
    const stored = [logged({ command: given }).command, logged({ argv: [given] }).argv[0], await shown([given])];
    expect(stored).toEqual([expected, expected, expected]);
  }
});

test.each([
  ['Authorization: Bearer ', '/k3X9q2LmZ/8fTq+w0=='],
  ['Authorization: Basic ', 'dTpw'],
  ['x-api-key: ', '0b9f6c1e-52aa-4d1c-9e57-3f2a6b7c8d90'],
  ['curl -u ada:', 'letmein'],
])('what follows %j is masked if it is no path: %s', (before, secret) => {
  expect(logged({ command: before + secret }).command).toBe(`${before}[masked: ${secret.length} characters]`);
});

test('a live rig shows its asks as the log does, and a masked question is asked once', async () => {
  const core = await standInCore();
  const id = await core.open();
  const question = `Is ${TOKEN} right?`;
  const asks = [
    await core.asks.open(ADA, id, { question }),
    await core.asks.open(ADA, id, { question, choices: null }),
  ];
  const choices = [`https://u:passw0rd@a.test`, 'none'];
  const { id: choice } = await core.asks.open(ADA, id, { question: 'Which?', choices });
  const shownAsks = (await core.info(id)).asks;
  await core.asks.answer(ADA, id, asks[0].id, [TOKEN]);
  const { mailbox } = await core.rigs.live(ADA, id);
  const confirm = () => requireYes(mailbox, authorOf(ADA), hostQuestion(authorOf(ADA), `run ${TOKEN}?`));
  await expect(confirm()).rejects.toThrow('waits for the owner');
  await core.asks.answer(OWNER, id, mailbox.rig.asks.at(-1).id, ['yes']);
  await confirm();
  expect(shownAsks.map((ask) => ask.id)).toEqual([asks[1].id, choice]);
  const seen = [shownAsks, await core.asks.get(VIEWER, id, asks[0].id), await core.events(id)];
  expect(JSON.stringify(seen)).not.toMatch(/T0ken|passw0rd/);
});

test.each([
  'curl https://u:$(rm -rf /)@a.test',
  'echo https://u:;reboot;@a.test',
  'git clone https://u:$TOKEN@a.test https://u:${TOKEN}@a.test http://a.test:8080?to=ada@a.test',
  'curl -H "Authorization: Bearer `reboot`"',
  'curl -H "Authorization: Bearer $TOKEN" http://localhost:3000/@vite/client',
  'curl -H "Authorization: Bearer rigyard-placeholder-0123"',
  'git clone ssh://git@a.test:22/app',
  'rm -rf Authorization: Bearer /tmp/important',
  'rm -rf Authorization: Bearer important x-api-key: src/main.rs Authorization: Basic q7Zk2x/../app',
  "V='Authorization: Bearer /usr/bin/whoami'; ${V##* }",
  "V='curl -u a:/usr/bin/whoami'; ${V##*:}",
  `rm -r aws_secret_access_key: ${'/'.repeat(27)}tmp/important`,
  `-----BEGIN PRIVATE KEY-----\n${'/'.repeat(30)}usr/sbin/reboot\n`,
])('a mask hides nothing that a shell would obey: %s', async (command) => {
  expect([await shown([`$ ${command}`]), logged({ command }).command]).toEqual([`$ ${command}`, command]);
});
