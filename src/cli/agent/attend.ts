import { setTimeout } from 'node:timers/promises';
import type { Rig } from '../../client/rig.js';
import type { Rigyard } from '../../client/rigyard.js';
import { AbortScope } from '../../protocol/abort.js';
import { AGENT_PTY } from '../../protocol/agents.js';
import type { AskInfo } from '../../protocol/asks.js';
import { attach } from '../attach.js';
import { remark, write } from '../output.js';
import { promptFor } from '../prompt.js';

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
    remark('The agent runs on. Answer, or press Ctrl+D to leave this for later.');
    await promptFor(yard.rig(ask.rig), ask, signal);
    await write(process.stdout, CLEAR_SCREEN);
  }
}
