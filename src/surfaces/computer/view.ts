import { setTimeout as sleep } from 'node:timers/promises';
import { checked, type Guest, type GuestStream } from '../../plugin/index.js';
import { SOUND_CHANNEL } from '../shared/picture/measures.js';
import { pictureViewOf, soundFrame } from '../shared/picture/picture-view.js';
import { pictureOf } from './jpeg.js';
import { type Frame, ScreenCopy } from './screen-copy.js';
import { viewState } from './replies.js';

const FRAME_MS = 33;

type Frames = AsyncGenerator<Buffer | object>;

async function* saidOn(stream: GuestStream): Frames {
  for await (const item of stream) {
    if (item.channel === SOUND_CHANNEL) yield soundFrame(item.bytes);
    else if (item.channel === 'message') yield checked(viewState, item.value);
  }
}

/** The next is taken once the viewer has the last, so a slow viewer misses frames. */
async function* picturesOf(screenCopy: ScreenCopy, signal: AbortSignal): Frames {
  for (let shown: Frame | undefined; ; ) {
    const start = performance.now();
    const frame = await screenCopy.take(signal);
    const jpeg = frame.pixels === shown?.pixels ? undefined : await pictureOf(frame);
    const tookMs = performance.now() - start;
    if (jpeg) yield jpeg;
    shown = frame;
    // Pictures get at most half of the time, whatever a guest draws.
    await sleep(Math.max(FRAME_MS - tookMs, Math.min(tookMs, 30 * FRAME_MS)), undefined, { signal });
    await screenCopy.changeAfter(frame, signal);
  }
}

/** Takes from each as it has something, until one ends. */
async function* merged(...sources: Frames[]): Frames {
  const ready: { source: Frames; next: ReturnType<Frames['next']> }[] = [];
  let wake = (): void => {};
  const pull = (source: Frames): void => {
    const next = source.next();
    void Promise.allSettled([next]).then(() => {
      ready.push({ source, next });
      wake();
    });
  };
  for (const source of sources) pull(source);
  for (;;) {
    if (ready.length === 0) await new Promise<void>((resolve) => (wake = resolve));
    for (const { source, next } of ready.splice(0)) {
      const { done, value } = await next;
      if (done) return;
      yield value;
      pull(source);
    }
  }
}

const view = pictureViewOf('computer', (stream: GuestStream, guest: Guest) =>
  merged(saidOn(stream), picturesOf(ScreenCopy.of(guest), stream.closed)),
);

export const desktopView: typeof view = {
  ...view,
  async open(params, context) {
    const opened = await view.open(params, context);
    return {
      output: opened.output,
      input(message) {
        ScreenCopy.of(context.guest).use.at = performance.now();
        return opened.input(message);
      },
    };
  },
};
