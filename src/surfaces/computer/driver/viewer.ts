import { eventMask, type XEvent } from 'x11';
import { soundSenderFor, type Sound } from '../../shared/driver/sound.js';
import type { ViewMessage } from '../../shared/picture/view-messages.js';
import { type LinkStream, unlessAborted } from '../../../plugin/guest-side.js';
import type { DesktopState } from '../wire.js';
import type { Desktop } from './desktop.js';
import { ViewerInput } from './viewer-input.js';

const FOLLOWED = ['_NET_ACTIVE_WINDOW', '_NET_WM_NAME', 'WM_NAME'];

/** Sends the state at once, and again whenever it changes. The server fetches the pictures by itself. */
async function tellState(stream: LinkStream, current: () => Promise<Desktop>, input: ViewerInput): Promise<never> {
  for (let told = ''; ; ) {
    const { x, display, windows } = await current();
    const followed = await Promise.all(FOLLOWED.map((name) => x.atom(name)));
    let wake = (): void => {};
    const woken = new Promise<void>((resolve) => (input.changed = wake = resolve));
    const listener = ({ atom = 0, wid1 }: XEvent): void => {
      if (followed.includes(atom) || wid1 === x.root) wake();
    };
    x.client.on('event', listener);
    x.ended.addEventListener('abort', wake);
    try {
      const active = await windows.active();
      if (active !== 0) x.client.ChangeWindowAttributes(active, { eventMask: eventMask.PropertyChange });
      const { title, terminal } = await windows.focused();
      const state: DesktopState = { type: 'state', ...display.size, title, terminal, dragged_out: input.draggedOut };
      if (told !== (told = JSON.stringify(state))) await stream.sendMessage(state);
      await unlessAborted(woken, stream.closed);
    } finally {
      x.client.off('event', listener);
      x.ended.removeEventListener('abort', wake);
    }
  }
}

/** One open view: the state and sound out, a person's input in. */
export async function serveViewer(
  stream: LinkStream,
  current: () => Promise<Desktop>,
  sound: Sound | undefined,
): Promise<void> {
  const input = new ViewerInput(current);
  const sendSound = soundSenderFor(stream);
  // It ends with the stream.
  tellState(stream, current, input).catch(() => stream.close());
  try {
    for await (const item of stream) {
      const message = (item.channel === 'message' ? item.value : { type: 'next' }) as ViewMessage | { type: 'next' };
      if (message.type === 'sound') sound?.set(sendSound, message.on);
      else if (message.type !== 'next' && message.type !== 'choose') input.queue(message);
    }
  } finally {
    sound?.set(sendSound, false);
    input.leave();
  }
}
