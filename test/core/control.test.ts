import { expect, test } from 'vitest';
import { hostQuestion, requireYes } from '../../src/actors/access/host-confirmation.js';
import { OWNER } from '../../src/actors/access/owner.js';
import { authorOf } from '../../src/protocol/principal.js';
import { ADA, ADMIN, AGENT, BOB, MINUTE, settle, standInCore, VIEWER } from '../support/stand-in-core.js';

async function controlledByAda() {
  const core = await standInCore();
  const id = await core.open();
  await core.rigs.control(ADA, id, 'TakeControl');
  return { core, id, controller: async () => (await core.info(id)).controller?.name };
}

test('under control, others observe but do not mutate, and the refusal is recorded', async () => {
  const { core, id } = await controlledByAda();
  for (const other of [AGENT, BOB, ADMIN]) {
    await expect(core.act(id, 'poke', other)).rejects.toMatchObject({ code: 'control_held' });
  }
  await expect(core.rigs.close(AGENT, id)).rejects.toMatchObject({ code: 'control_held' });
  expect((await core.events(id)).filter(({ type }) => type === 'ActionRefused')).toHaveLength(3);
  expect((await core.act(id, 'poke', ADA)).text).toBe('Done.');
  expect((await core.act(id, 'look')).text).toMatch(/^ada has control/);
});

test("the agent's next reply says that control was handed back, once", async () => {
  const { core, id } = await controlledByAda();
  await core.rigs.control(ADA, id, 'ReleaseControl');
  expect((await core.act(id, 'poke')).text).toMatch(/^ada has handed back control/);
  expect((await core.act(id, 'poke')).text).toBe('Done.');
});

test('a call whose caller has gone uses up no notice', async () => {
  const { core, id } = await controlledByAda();
  await core.rigs.control(ADA, id, 'ReleaseControl');
  const ask = await core.asks.open(AGENT, id, { question: 'Which?' });
  await core.asks.answer(ADA, id, ask.id, ['That']);
  const leave = new AbortController();
  const hanging = core.act(id, 'hang', AGENT, { signal: leave.signal });
  await settle();
  leave.abort();
  await expect(hanging).rejects.toMatchObject({ code: 'cancelled' });
  expect((await core.act(id, 'poke')).text).toMatch(/handed back control.*answered your ask/s);
});

test('only an admin takes control from its holder; agents and viewers never take it', async () => {
  const { core, id, controller } = await controlledByAda();
  const take = (caller) => core.rigs.control(caller, id, 'TakeControl');
  await expect(take(BOB)).rejects.toMatchObject({ code: 'control_held' });
  await expect(take({ ...AGENT, role: 'admin' })).rejects.toMatchObject({ code: 'forbidden' });
  await expect(take(VIEWER)).rejects.toMatchObject({ code: 'forbidden' });
  await take(ADMIN);
  expect(await controller()).toBe('root');
});

test('control lapses two minutes after the last request of its holder', async () => {
  const { core, id, controller } = await controlledByAda();
  await core.clock.advance(1.5 * MINUTE);
  await core.rigs.get(ADA, id);
  await core.clock.advance(2 * MINUTE - 1);
  expect(await controller()).toBe('ada');
  await core.clock.advance(1);
  expect(await controller()).toBeUndefined();
});

test("the holder's open view keeps control; another's does not", async () => {
  const { core, id, controller } = await controlledByAda();
  const view = await core.watch(id, ADA);
  await core.watch(id, BOB);
  await core.clock.advance(60 * MINUTE);
  expect(await controller()).toBe('ada');
  await view.leave();
  await core.clock.advance(2 * MINUTE);
  expect(await controller()).toBeUndefined();
});

test('keystrokes pass the lock, and enter the log by their count', async () => {
  const { core, id } = await controlledByAda();
  const ada = await core.watch(id, ADA);
  const bob = await core.watch(id, BOB);
  await ada.input(Buffer.from('hunter'));
  await ada.input(Buffer.from('2'));
  await expect(bob.input(Buffer.from('x'))).rejects.toMatchObject({ code: 'control_held' });
  await core.clock.advance(10_000);
  expect((await core.events(id)).slice(-2)).toMatchObject([
    { type: 'InputSent', by: { name: 'ada' }, data: { bytes: 7 } },
    { type: 'ActionRefused', by: { name: 'bob' }, data: { input: { bytes: 1 } } },
  ]);
});

test('a long action holds up neither control nor close, and has one outcome', async () => {
  const core = await standInCore();
  const id = await core.open();
  const hanging = core.act(id, 'hang').catch((error) => error);
  await settle();
  await core.rigs.control(ADA, id, 'TakeControl');
  await core.rigs.close(ADA, id);
  expect((await hanging).message).toMatch(/closed on request/);
  expect((await core.types(id)).filter((type) => type === 'ActionEnded')).toHaveLength(1);
});

test('a viewer only observes', async () => {
  const core = await standInCore();
  const id = await core.open();
  expect((await core.act(id, 'look', VIEWER)).text).toBe('Done.');
  const signal = new AbortController().signal;
  const attempts = [
    core.act(id, 'poke', VIEWER),
    core.rigs.close(VIEWER, id),
    core.rigs.park(VIEWER, id, signal),
    core.open({}, VIEWER),
  ];
  expect((await Promise.allSettled(attempts)).map(({ reason }) => reason?.code)).toEqual(Array(4).fill('forbidden'));
});

test('keystrokes keep their place before a hand-back, and a stop loses none', async () => {
  const core = await standInCore();
  const id = await core.open({}, ADA);
  const view = await core.watch(id, ADA);
  await core.rigs.control(ADA, id, 'TakeControl');
  await view.input(Buffer.from('abc'));
  await core.rigs.control(ADA, id, 'ReleaseControl');
  await view.input(Buffer.from('de'));
  await core.rigs.close(ADA, id);
  const events = (await core.events(id)).filter(({ type }) => /^(InputSent|ControlReleased|RigClosing)$/.test(type));
  expect(events.map(({ type, data }) => data.bytes ?? type)).toEqual([3, 'ControlReleased', 2, 'RigClosing']);
});

test('a resize is no input, and wakes no rig', async () => {
  const core = await standInCore();
  const id = await core.open({}, ADA);
  const view = await core.watch(id, BOB);
  await view.input({ type: 'resize' });
  await core.rigs.park(ADA, id, new AbortController().signal);
  await view.input({ type: 'resize' });
  await view.leave();
  expect((await core.types(id)).slice(-3)).toEqual(['ViewOpened', 'RigParked', 'ViewClosed']);
});

test("the owner's no holds however many asks follow", async () => {
  const core = await standInCore();
  const id = await core.open({}, ADA);
  const { mailbox } = await core.rigs.live(ADA, id);
  const tryIt = () => requireYes(mailbox, authorOf(AGENT), hostQuestion(AGENT, 'run this?')).catch(({ code }) => code);
  expect(await tryIt()).toBe('unavailable');
  await core.asks.answer(OWNER, id, mailbox.rig.asks[0].id, ['no']);
  for (let count = 0; count < 25; count++) {
    const ask = await core.asks.open(AGENT, id, { question: `Question ${count}?` });
    await core.asks.answer(ADA, id, ask.id, ['That']);
  }
  expect(await tryIt()).toBe('forbidden');
});
