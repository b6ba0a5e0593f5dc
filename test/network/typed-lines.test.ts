import xterm from '@xterm/headless';
import { expect, test } from 'vitest';
import { collect, freshHome } from '../support/home.js';

// No other text has a Q or a Z, so one of them in a recording is a part of a secret.
const TOKEN = `ghp_${'QZ'.repeat(20)}`;
const BEARER = `Authorization: Bearer ${'QZ1'.repeat(12)}`;
const MASKED = 'ghp_[masked: 40 characters]';
const left = (count: number): string => '\x1b[D'.repeat(count);
const inPieces = (text: string): string[] => text.match(/.{1,9}/g);

/** Keys, or a new width. Each line ends by printing its own name. */
const LINES: Record<string, { steps: (string | number)[]; shows: string }> = {
  backspace: { steps: [`: ${TOKEN.slice(0, 20)}x`, '\x7f', TOKEN.slice(20)], shows: `: ${MASKED}` },
  middle: { steps: [": '' end", left(5), ...inPieces(TOKEN), '\x05'], shows: `: '${MASKED}' end` },
  arrows: { steps: [`: ${TOKEN.slice(0, 9)}${TOKEN.slice(10)}`, left(34), TOKEN[9], '\x05'], shows: `: ${MASKED}` },
  wrapped: {
    steps: [`: ${TOKEN} ${TOKEN} ${TOKEN}`, '\x01', ...inPieces(`: ${TOKEN}; `), '\x05'],
    shows: `: ${MASKED}; : ${MASKED} ${MASKED} ${MASKED}`,
  },
  erased: { steps: [`: ${TOKEN.slice(0, 30)}`, '\x15', ': nothing'], shows: ': nothing' },
  cleared: { steps: [`: ${TOKEN.slice(0, 30)}`, '\x0c', TOKEN.slice(30)], shows: `: ${MASKED}` },
  resized: {
    steps: [`: '${BEARER.slice(0, 40)}`, 37, BEARER.slice(40, 50), 61, `${BEARER.slice(50)}'`],
    shows: ": 'Authorization: Bearer [masked: 36 characters]'",
  },
  ahead: { steps: [`true\r: ${TOKEN.slice(0, 20)}x`, '\x7f', TOKEN.slice(20)], shows: `: ${MASKED}` },
};

async function entriesOf(home, rig) {
  await rig.close({ discard: true });
  const text = String(Buffer.concat(await collect(await home.yard.exportReplay('jsonl', { rig: rig.id }))));
  expect(/.{0,300}(QZ|ZQ).{0,60}/.exec(text)?.[0]).toBeUndefined();
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

/** Every screen that a replay of this terminal shows. */
async function played(entries, pty: string): Promise<string[]> {
  const screen = new xterm.Terminal({ cols: 300, rows: 24, allowProposedApi: true });
  const screens = [];
  for (const { kind, text } of entries.filter(({ track }) => track === `pty:${pty}`)) {
    await new Promise((done) => screen.write(kind === 'redraw' ? `\x1bc${text}` : text, done));
    const { active } = screen.buffer;
    screens.push(
      Array.from({ length: active.length }, (_, row) => active.getLine(row).translateToString(true)).join('\n'),
    );
  }
  return screens;
}

test('an edited line is recorded as it was entered, masked, and the editing is not', async () => {
  const home = await freshHome().start();
  const rig = await home.rig();
  const type = async ([pty, { steps }]): Promise<void> => {
    await rig.act({ action: 'pty_keys', pty, text: "PS1='$ '; echo re''ady\r", cols: 60, rows: 24, wait_for: 'ready' });
    for (const step of steps) {
      const input = typeof step === 'number' ? { text: '\x05', cols: step, rows: 24 } : { text: step };
      await rig.act({ action: 'pty_keys', pty, ...input });
    }
    await rig.act({ action: 'pty_keys', pty, text: "; echo do''ne\r", wait_for: 'done' });
    // A new size draws the screen afresh, with the line on it.
    await rig.act({ action: 'pty_keys', pty, text: '\r', cols: 90, rows: 24 });
  };
  await Promise.all(Object.entries(LINES).map(type));
  const entries = await entriesOf(home, rig);
  for (const [pty, { shows }] of Object.entries(LINES)) {
    const prints = entries.filter(({ kind, track }) => kind === 'print' && track === `pty:${pty}`);
    expect(prints.map(({ text }) => text).join(''), pty).toContain(`${shows}; echo do''ne`);
    expect((await played(entries, pty)).join('\n'), pty).toContain(`$ ${shows}; echo do''ne\ndone\n`);
  }
});

const EDITOR = String.raw`
printf '\e[?1049h\e[H\e[7mthe editor\e[0m\e[3H'
while IFS= read -rsn1 key && [ -n "$key" ]; do
  if [ "$key" = - ]; then line=$(printf %s "$line" | head -c -1); else line=$line$key; fi
  printf '\e[9Hkeys: %s\e[3H\e[K%s' $((++count)) "$line"
done
printf '\e[5Hsaved'; read -rsn1; printf '\e[?1049l'; echo over`;

test('a full-screen program is recorded while it is typed into, without the line that is being typed', async () => {
  const home = await freshHome().start();
  const rig = await home.rig();
  await rig.act({ action: 'write_file', path: 'editor', content: EDITOR });
  const keys = (text: string, wait_for: string) => rig.act({ action: 'pty_keys', text, wait_for });
  await keys('bash editor\r', 'the editor');
  await keys('g', 'keys: 1');
  await keys(`${TOKEN.slice(1, 20)}x-`, 'keys: 22');
  await keys(TOKEN.slice(20), 'keys: 46');
  await keys('\r', 'saved');
  await keys('q', 'over');
  const screens = await played(await entriesOf(home, rig), 'main');
  expect(screens).toContainEqual(expect.stringMatching(/^the editor\n+keys: 22\n/));
  expect(screens).toContainEqual(expect.stringContaining(`the editor\n\n${MASKED}\n\nsaved`));
  expect(screens.at(-1)).toMatch(/bash editor\nover\n/);
});
