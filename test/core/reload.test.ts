import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { HandedOver } from '../../src/actors/actions/suspension.js';
import { LinkError } from '../../src/protocol/link.js';
import { tokenRequest } from '../../src/protocol/requests.js';
import { Predecessor } from '../../src/service/reload/predecessor.js';
import { exec } from '../../src/surfaces/shared/shell/exec.js';
import { FakeBackend } from '../support/stand-in-backend.js';
import { ADA, MINUTE, settle, standInCore, withActions } from '../support/stand-in-core.js';
import { linkTo, withListeningGuests } from '../support/stand-in-guest.js';

/** A link to an agent from before streams could last. Its commands print as many bytes as they name, or hang. */
function linkToOldAgent(killed) {
  const serve = async (service, stream) => {
    if (service !== 'exec') return stream.close(new LinkError('ENOSERVICE', service));
    const command = (await stream.readMessage()).argv[2];
    if (command === 'hang') return stream.closed.addEventListener('abort', () => killed.push(command));
    await stream.send(Buffer.alloc(Number(command), 'x'));
    await stream.sendMessage({ exit_code: 0, signal: null, timed_out: false });
    await stream.end();
    stream.close();
  };
  return linkTo(serve);
}

const withExec = withActions({ exec });

const outcomes = async (core, id) =>
  (await core.events(id)).filter(({ type }) => type === 'ActionEnded').map(({ data }) => data.outcome);

test('an action that cannot move is told the truth, and one that has not begun goes to the next server', async () => {
  const core = await standInCore();
  const id = await core.open();
  core.backend.boot = new Promise(() => {});
  const booting = await core.start();
  const act = (rig, action) => core.rigs.act(ADA, rig, { action }, { follows: true }).catch((error) => error);
  const begun = act(id, 'hang');
  const waiting = act(booting.id, 'poke');
  await settle();
  core.underWay.beginLeaving();
  expect(await waiting).toStrictEqual(new HandedOver());
  await core.underWay.handOver();
  expect(await begun).toMatchObject({ code: 'unavailable', message: expect.stringContaining('in whole or in part') });
  expect([await outcomes(core, id), await outcomes(core, booting.id)]).toEqual([['interrupted'], []]);
});

test("an old checkpoint's agent runs commands, and one that a reload loses sight of is left to run", async () => {
  const backend = new FakeBackend();
  const killed = [];
  const start = backend.start.bind(backend);
  backend.start = async (...given) =>
    Object.assign(await start(...given), { link: linkToOldAgent(killed), replyTimeoutMs: 120_000 });
  const before = await standInCore({ after: { backend }, wire: withExec });
  const id = await before.open();
  const run = (command) => before.rigs.act(ADA, id, { action: 'exec', command }, { follows: true });
  expect(await run('3')).toMatchObject({ exit_code: 0, stdout: 'xxx' });
  expect((await run(String(65 * 1024 ** 2))).text).toContain('lacks the end');

  const hanging = run('hang').catch((error) => error);
  await settle();
  expect(before.underWay.canAllMove).toBe(false);
  await before.underWay.handOver();
  expect(await hanging).toBeInstanceOf(HandedOver);
  const core = await standInCore({ after: before, wire: withExec });
  await expect.poll(() => outcomes(core, id)).toEqual(['ok', 'ok', 'interrupted']);
  expect(killed).toEqual([]);
});

test.each(['reload', 'crash'])('control lapses no sooner for a %s', async (how) => {
  const before = await standInCore();
  const id = await before.open();
  await before.rigs.control(ADA, id, 'TakeControl');
  await before.clock.advance(1.5 * MINUTE);
  await before.rigs.get(ADA, id);
  if (how === 'reload') await before.stop('leave');
  const core = await standInCore({ after: before });
  await core.clock.advance(2 * MINUTE - 1);
  expect((await core.info(id)).controller?.name).toBe('ada');
  await core.clock.advance(1);
  expect((await core.info(id)).controller).toBeNull();
});

/** An agent's command that has had one line before a reload, and goes on in the next server. */
async function carriedOver() {
  const backend = withListeningGuests(new FakeBackend());
  const options = { wire: withExec, recording: { enabled: true } };
  const before = await standInCore({ ...options, after: { backend } });
  const { id: tokenId, token } = await before.access.issue(OWNER, tokenRequest.parse({ name: 'bot', kind: 'agent' }));
  const session = await before.sessions.ofToken(token);
  const id = await before.open({}, session.caller);
  const guest = backend.machines.get('m1').listener;
  const input = new PassThrough();
  const io = { input, output: async () => {} };
  const reply = before.actions.run(session, id, { action: 'exec', command: 'bash' }, { io }).catch((error) => error);
  input.write('first\n');
  await expect.poll(() => guest.received).toBe('first\n');

  await before.underWay.handOver();
  await before.stop('leave');
  const predecessor = new Predecessor();
  before.actions.meetSuccessor(linkTo((service, stream) => predecessor.accept(service, stream)));
  await predecessor.hasOffered;
  const core = await standInCore({ ...options, after: before, parts: { predecessors: [predecessor] } });
  await expect.poll(() => guest.opened).toBe(2);
  return { core, id, tokenId, guest, input, reply };
}

test('input that a reload carried over waits under control, and is counted and recorded whole', async () => {
  const { core, id, guest, input, reply } = await carriedOver();
  await core.rigs.control(OWNER, id, 'TakeControl');
  input.end('second\n');
  await expect.poll(() => core.types(id)).toContain('ActionProgressed');
  expect(guest.received).toBe('first\n');
  await core.rigs.control(OWNER, id, 'ReleaseControl');
  expect(await reply).toMatchObject({ exit_code: 0 });
  expect((await core.events(id)).at(-1).data.result.stdin_bytes).toBe(13);
  const { entries } = (await core.rigs.live(OWNER, id)).recorder.tape.cut();
  expect(entries.at(-1)).toMatchObject({ kind: 'result', typed: 'first\nsecond\n' });
});

test('an action that a reload carried over ends with its token', async () => {
  const { core, id, tokenId, reply } = await carriedOver();
  await core.sessions.revoke({ caller: OWNER }, tokenId);
  expect(await reply).toMatchObject({ code: 'unauthenticated' });
  expect(await outcomes(core, id)).toEqual(['cancelled']);
});
