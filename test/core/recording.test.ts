import fc from 'fast-check';
import { expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { terminalFilter } from '../../src/protocol/terminal-text.js';
import { isoTime } from '../../src/protocol/units.js';
import { ADA, AGENT, BOB, MINUTE, standInCore } from '../support/stand-in-core.js';

/** A rig with one stretch for each minute. */
async function recorded(minutes, recording = {}) {
  const core = await standInCore({ recording: { enabled: true, ...recording } });
  const id = await core.open();
  const times = [];
  const actions = [];
  for (let minute = 0; minute < minutes; minute++) {
    times.push(isoTime(core.clock.now()));
    actions.push((await core.act(id, 'poke')).action_id);
    await core.replays.index(OWNER, id);
    await core.clock.advance(MINUTE);
  }
  const seen = () =>
    Promise.all(
      times.map((at) =>
        core.replays.moment(OWNER, id, at).then(({ removed, entries }) => removed || entries[0].action_id),
      ),
    );
  return { core, id, actions, seen };
}

test('a seek finds the stretch of any time', async () => {
  const { actions, seen } = await recorded(9);
  expect(await seen()).toEqual(actions);
});

test('retention removes blobs by age, and never an event', async () => {
  const { core, id, actions, seen } = await recorded(6, { maxAgeMs: 3.5 * MINUTE });
  expect(await seen()).toEqual([true, true, true, ...actions.slice(3)]);
  expect((await core.types(id)).filter((type) => type === 'ActionEnded')).toHaveLength(6);
  expect((await core.history.verify(OWNER)).fault).toBeNull();
});

test('retention removes the oldest blobs when all are too large', async () => {
  const { core, actions, seen } = await recorded(12, { maxBytes: 600 });
  const [first, ...rest] = await seen();
  expect([first, rest.at(-1)]).toEqual([true, actions.at(-1)]);
  expect(core.blobs.list().reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThanOrEqual(600);
});

test("one rig's recording ends at its size, and the rig goes on", async () => {
  const { core, id } = await recorded(4, { rigBytes: 1 });
  expect(await core.replays.index(OWNER, id)).toMatchObject({ full: true, stretches: [{}] });
  expect((await core.info(id)).state).toBe('ready');
});

test("leave to copy out ends after ten minutes, is one person's, and leaves pasting as it was", async () => {
  const { clipboards, clock } = await standInCore();
  const barred = (caller) =>
    Promise.all(
      ['paste', 'copy'].map(async (way) =>
        Boolean(await clipboards.guard(undefined, caller, { action: { clipboard: () => [way] } })),
      ),
    );
  await clipboards.choose(ADA, { copy: '10m' });
  await clock.advance(10 * MINUTE - 1);
  expect([await barred(ADA), await barred(BOB), await barred(AGENT)]).toEqual([
    [false, false],
    [false, true],
    [false, false],
  ]);
  await clock.advance(1);
  expect(await barred(ADA)).toEqual([false, true]);
  await clipboards.choose(ADA, { copy: 'always' });
  await clipboards.choose(ADA, { paste: 'never' });
  expect(await barred(ADA)).toEqual([true, false]);
});

test('however output is put together and cut, no escape is left in it but those that draw', () => {
  const piece = fc.constantFrom(
    '\x1b',
    '[',
    ']',
    'P',
    '\\',
    '\x07',
    '\x9b',
    '6',
    'n',
    'c',
    'm',
    '?',
    '52;',
    'x',
    '\n',
    '\0',
  );
  const cuts = fc.array(fc.array(piece).map((pieces) => pieces.join('')));
  fc.assert(
    fc.property(cuts, (pieces) => {
      expect(
        pieces
          .map(terminalFilter('lines'))
          .join('')
          .replaceAll('\x1b', '^')
          .replaceAll(/\^\[[\d;]*m|\n/g, ''),
      ).toMatch(/^[^\p{Cc}^]*$/u);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
