import { z } from 'zod';
import { AbortScope, checked, type RecordContext, type RecordingFeed } from '../../../plugin/index.js';
import { cols, pty, rows } from './pty.js';

const fromGuest = z.discriminatedUnion('type', [
  z.object({ type: z.literal('print'), name: pty, text: z.string() }),
  z.object({ type: z.enum(['redraw', 'sum']), name: pty, size: z.object({ cols, rows }), text: z.string() }),
  z.object({ type: z.literal('caught_up') }),
]);

/** Records all of a guest's terminals, each as a track. */
export function recordTerminals({ guest, recording, signal }: RecordContext): RecordingFeed {
  const waiting: (() => void)[] = [];
  const stream = guest.open('pty.record', {}, signal);
  const read = async (): Promise<void> => {
    using _stream = stream;
    for (;;) {
      const message = checked(fromGuest, await stream.readMessage());
      if (message.type === 'caught_up') waiting.shift()?.();
      else if (message.type === 'print') recording.print(`pty:${message.name}`, message.text);
      else recording[message.type === 'sum' ? 'sumUp' : 'redraw'](`pty:${message.name}`, message.size, message.text);
    }
  };
  const ended = read();
  return {
    ended,
    async catchUp() {
      const answered = new Promise<void>((resolve) => waiting.push(resolve));
      await stream.sendMessage({});
      await Promise.race([answered, ended]);
    },
  };
}

/** Records the terminals beside what a surface records itself. */
export function withTerminals(record: (context: RecordContext) => RecordingFeed): typeof record {
  return (context) => {
    // When one feed ends, both are started again.
    const scope = new AbortScope(context.signal);
    const feeds = [record, recordTerminals].map((start) => start({ ...context, signal: scope.signal }));
    const endBoth = (): void => {
      using ending = scope;
      ending.abort(new Error('The other feed has ended.'));
    };
    return {
      ended: Promise.race(feeds.map(({ ended }) => ended)).finally(endBoth),
      async catchUp(signal) {
        await Promise.all(feeds.map((feed) => feed.catchUp(signal)));
      },
    };
  };
}
