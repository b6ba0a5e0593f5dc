import type { XEvent } from 'x11';
import { URIS, uriList } from '../../../shared/driver/selection.js';
import { poll } from '../../../shared/poll.js';
import type { Point } from '../../page-api.js';
import type { Screen } from './screen.js';

const XDND_VERSION = 5;
const ATOMS = [
  'XdndEnter',
  'XdndPosition',
  'XdndStatus',
  'XdndDrop',
  'XdndLeave',
  'XdndFinished',
  'XdndActionCopy',
  URIS,
] as const;
const ACCEPT_MS = 2000;
const FINISH_MS = 2000;
const MOVE_MS = 50;

/** Drops files on the window under the pointer as a file manager does, by the XDND protocol. */
export async function dropFiles(screen: Screen, { x, y }: Point, paths: string[], pace: number): Promise<void> {
  const { client } = screen.x;
  const numbers = await Promise.all(ATOMS.map((name) => screen.x.atom(name)));
  const atom = (name: (typeof ATOMS)[number]): number => numbers[ATOMS.indexOf(name)] ?? 0;
  const source = screen.drag.window;
  const target = await screen.window();

  const state = { accepted: 0, finished: false };

  const listener = (event: XEvent): void => {
    if (event.message_type === atom('XdndStatus')) state.accepted = (event.data?.[1] ?? 0) & 1 ? state.accepted + 1 : 0;
    if (event.message_type === atom('XdndFinished')) state.finished = true;
  };
  const tell = (name: (typeof ATOMS)[number], ...data: number[]): void =>
    client.SendEvent(target, 0, 0, {
      name: 'ClientMessage',
      format: 32,
      wid: target,
      message_type: atom(name),
      data: [source, ...data],
    });

  client.on('event', listener);
  try {
    await screen.drag.offer({ [URIS]: uriList(paths) });
    tell('XdndEnter', XDND_VERSION << 24, atom(URIS));
    // A browser answers for the page's last word, so it is asked until it has agreed a few times running.
    const hasAgreed = (): boolean => {
      if (state.accepted < 3) tell('XdndPosition', 0, (Math.round(x) << 16) | Math.round(y), 0, atom('XdndActionCopy'));
      return state.accepted >= 3;
    };
    await poll(hasAgreed, ACCEPT_MS * pace, MOVE_MS * pace);
    if (state.accepted === 0) return tell('XdndLeave');
    tell('XdndDrop');
    await poll(() => state.finished, FINISH_MS * pace, 10);
  } finally {
    client.off('event', listener);
  }
}
