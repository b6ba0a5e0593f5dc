import { setTimeout } from 'node:timers/promises';
import type { Rig } from '../../client/rig.js';
import type { Rigyard } from '../../client/rigyard.js';
import { AbortScope } from '../../protocol/abort.js';
import { AGENT_PTY } from '../../protocol/agents.js';
import type { AskInfo } from '../../protocol/asks.js';
import { attach, DETACH_KEY } from '../attach.js';
import { printable, remark, write } from '../output.js';
import { promptFor } from '../prompt.js';
import { Interrupted } from '../session.js';

/** An ask waits until no key has been pressed for this long, so that a prompt for the agent does not answer it. */
const QUIET_MS = 1500;
const CLEAR_SCREEN = '\x1b[H\x1b[2J';

async function untilTypingStops(signal: AbortSignal): Promise<void> {
  let isTyping = true;
  const note = (): unknown => (isTyping = true);
  process.stdin.on('data', note);
  try {
    while (isTyping) {
      isTyping = false;
      await setTimeout(QUIET_MS, undefined, { signal });
    }
  } finally {
    process.stdin.off('data', note);
  }
}

/** The next ask in the conversation that this terminal has not shown: of the agent's rig, its browser or its desktop. */
async function nextAsk(
  yard: Rigyard,
  conversation: string | null,
  shown: Set<string>,
  signal: AbortSignal,
): Promise<AskInfo> {
  using feed = await yard.feed();
  signal.throwIfAborted();
  signal.addEventListener('abort', () => feed[Symbol.dispose]());
  const events = feed[Symbol.asyncIterator]();
  const find = async (): Promise<AskInfo | undefined> =>
    (await yard.rigs())
      .flatMap((rig) => (rig.conversation === conversation && rig.private ? rig.asks : []))
      .find(({ id }) => !shown.has(id));
  for (;;) {
    // It may be answered elsewhere while the person types.
    const ask = (await find()) && (await untilTypingStops(signal).then(find));
    if (ask) return ask;
    for (let next = await events.next(); next.value?.type !== 'AskOpened'; next = await events.next())
      signal.throwIfAborted();
  }
}

/** Gives whether the person has detached instead. */
async function putAsk(yard: Rigyard, ask: AskInfo, signal: AbortSignal): Promise<boolean> {
  using asking = new AbortScope(signal);
  let isDetached = false;
  const onKeys = (bytes: Buffer): unknown => (isDetached ||= bytes.includes(DETACH_KEY)) && asking.abort(undefined);
  process.stdin.on('data', onKeys);
  remark('The agent runs on. Answer, or press Ctrl+C to leave this for later.');
  try {
    await promptFor(yard.rig(ask.rig), ask, asking.signal);
  } catch (error) {
    if (!(error instanceof Interrupted)) throw error;
  } finally {
    process.stdin.off('data', onKeys);
  }
  return isDetached;
}

/** For a run with no terminal, in a rig that was opened with one. It goes on until the signal aborts. */
export async function remarkOnAsks(rig: Rig, signal: AbortSignal): Promise<void> {
  let info = await rig.info();
  const told = new Set(info.asks.map(({ id }) => id));
  while (info.close_reason === null) {
    info = await rig.changed(info.version, { signal });
    for (const { id, question } of info.asks.filter((ask) => !told.has(ask.id))) {
      told.add(id);
      remark(`The agent waits for an answer: ${printable(question)} To give it, run: rigyard asks`);
    }
  }
}

/**
 * Shows the agent's own screen. For an ask it steps aside, and is then drawn again from the rig's copy. Gives the
 * agent's status, or undefined if the person has detached.
 */
export async function attend(
  yard: Rigyard,
  rig: Rig,
  { showsAsks, signal }: { showsAsks: boolean; signal: AbortSignal },
): Promise<number | undefined> {
  const { conversation } = await rig.info();
  const shown = new Set<string>();
  for (;;) {
    using view = new AbortScope(signal);
    let ask: AskInfo | undefined;
    // Without the feed, asks can still be answered in the console.
    if (showsAsks)
      nextAsk(yard, conversation, shown, view.signal).then(
        (next) => view.abort((ask = next)),
        () => {},
      );
    const status = await attach(rig, { pty: AGENT_PTY, existing: true, signal: view.signal }).finally(() =>
      view.abort(undefined),
    );
    if (signal.aborted || status !== undefined || !ask) return status;
    await write(process.stdout, CLEAR_SCREEN);
    shown.add(ask.id);
    if (await putAsk(yard, ask, signal)) return undefined;
    await write(process.stdout, CLEAR_SCREEN);
  }
}
