// Streams that outlast the link, so that the next server can carry on with an action that the last one began.
import { MAX_PAYLOAD_BYTES } from '../src/adapters/link/frames.js';
import { AbortScope } from '../src/protocol/abort.js';
import { Backlog } from '../src/protocol/backlog.js';
import { errnoOf } from '../src/protocol/errors.js';
import type { LastingNote } from '../src/protocol/guest-services.js';
import {
  DATA_CHANNEL,
  LINK_DOWN,
  LinkError,
  type LinkItem,
  type LinkStream,
  MAX_UNREAD_BYTES,
} from '../src/protocol/link.js';
import type { Services } from './service.js';

/** How long input and output wait for the next server. */
const HOLD_MS = 120_000;

const streams = new Map<string, LastingStream>();

const sendItem = (stream: LinkStream, item: LinkItem): Promise<void> =>
  item.channel === 'message' ? stream.sendMessage(item.value) : stream.send(item.bytes, item.channel);

/**
 * What a service sees in place of the link's own stream. It needs no acknowledgements: the link's window bounds what a
 * server can have left unread, and that much is kept. It is forgotten when a server closes it.
 */
export class LastingStream implements LinkStream {
  private readonly closer = new AbortController();
  readonly closed: AbortSignal = this.closer.signal;
  private readonly backlog = new Backlog();
  /** The link's stream, while a server is there. */
  private current: LinkStream | undefined;
  /** Resolves when `current` has been sent what it lacked. */
  private caughtUp: Promise<unknown> = Promise.resolve();
  private waiting: (() => void)[] = [];
  private hold: AbortScope | undefined;
  private inputBytes = 0;
  private ended = false;
  /** Set once its caller is known to be gone. The input then fails, and only messages are kept. */
  private abandoned: LinkError | undefined;

  constructor(
    private readonly id: string,
    first: LinkStream,
  ) {
    streams.set(id, this);
    this.attach(first, 0);
  }

  /** Goes on from that position. Without one the caller is gone, and the server wants only what is still to come. */
  attach(stream: LinkStream, position: number | undefined): void {
    if (position === undefined) this.abandon();
    const reply = this.backlog.last?.channel === 'message' ? 1 : 0;
    const lacking = this.backlog.from(position ?? this.backlog.end - reply);
    if (!lacking || (position !== undefined && this.abandoned)) throw new LinkError('ELOST', this.id);

    this.hold?.[Symbol.dispose]();
    this.current = stream;
    const note: LastingNote = { lasting: 'attached', input_bytes: this.inputBytes };
    const sends = [stream.sendMessage(note), ...lacking.map((item) => sendItem(stream, item))];
    this.caughtUp = Promise.allSettled(sends);
    if (this.ended) void stream.end();
    if (stream.closed.aborted) this.detach(stream);
    else stream.closed.addEventListener('abort', () => this.detach(stream));
    this.wake();
  }

  abandon(): void {
    this.abandoned ??= new LinkError(LINK_DOWN, 'The caller is gone.');
    this.backlog.dropBefore(this.backlog.end - 1);
    this.wake();
  }

  send(bytes: Uint8Array, channel: number = DATA_CHANNEL): Promise<void> {
    if (this.abandoned) return this.current?.send(bytes, channel) ?? Promise.reject(this.abandoned);
    const view = Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    return bytes.length === 0 ? Promise.resolve() : this.put({ channel, bytes: view });
  }

  sendMessage(value: unknown): Promise<void> {
    return this.put({ channel: 'message', value });
  }

  async end(): Promise<void> {
    this.ended = true;
    await this.current?.end();
  }

  /** Only a server knows that it has all, so this end says why it stops, and stays. */
  close(error?: LinkError): void {
    if (this.ended || this.closed.aborted) return;
    const note: LastingNote | undefined = error && {
      lasting: 'failed',
      code: error.code,
      message: error.message.slice(0, 1024),
    };
    if (note) this.sendMessage(note).catch(() => {});
    void this.end();
  }

  async readMessage(): Promise<unknown> {
    throw new LinkError('EPROTO', 'A lasting stream takes only bytes.');
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<LinkItem> {
    for (let stream = await this.next(undefined); stream; stream = await this.next(stream)) {
      try {
        for await (const item of stream) {
          // The next server has been told to send this again.
          if (stream !== this.current) break;
          if (item.channel !== 'message') this.inputBytes += item.bytes.length;
          yield item;
        }
        if (stream === this.current) return;
      } catch (error) {
        if (errnoOf(error) !== LINK_DOWN) throw error;
      }
    }
    throw this.abandoned;
  }

  private async put(item: LinkItem): Promise<void> {
    this.closed.throwIfAborted();
    this.backlog.add(item);
    const { current } = this;
    const { end } = this.backlog;
    try {
      if (!current) throw new LinkError(LINK_DOWN, 'No server is there.');
      await sendItem(current, item);
    } catch {
      // It goes out with the rest of what the next server lacks.
      for (let stream = current; !stream || stream.closed.aborted; await this.caughtUp) {
        stream = await this.next(stream);
        if (!stream) return;
      }
    }
    // A server that leaves may read one more frame, and do nothing with it.
    const unread = (current === this.current ? current?.unreadBytes : undefined) ?? MAX_UNREAD_BYTES;
    this.backlog.dropBefore(end - unread - MAX_PAYLOAD_BYTES);
  }

  /** Waits for another stream than that one. Undefined if the caller is gone. */
  private async next(last: LinkStream | undefined): Promise<LinkStream | undefined> {
    for (;;) {
      this.closed.throwIfAborted();
      if (this.abandoned) return undefined;
      if (this.current && this.current !== last) return this.current;
      await new Promise<void>((resolve) => this.waiting.push(resolve));
    }
  }

  private wake(): void {
    for (const resolve of this.waiting.splice(0)) resolve();
  }

  private detach(stream: LinkStream): void {
    if (stream !== this.current) return;
    this.current = undefined;
    if (errnoOf(stream.closed.reason) === LINK_DOWN) {
      this.hold = new AbortScope().abortAfter(HOLD_MS, () => undefined);
      this.hold.signal.addEventListener('abort', () => this.abandon());
      return;
    }
    streams.delete(this.id);
    this.closer.abort(stream.closed.reason);
    this.wake();
  }
}

/** In a machine that comes from a snapshot, no server will ask for what was under way. */
export function abandonLastingStreams(): void {
  for (const stream of streams.values()) stream.abandon();
  streams.clear();
}

export const lastingServices: Services<'lasting.attach'> = {
  async 'lasting.attach'({ id, position }, stream) {
    const lasting = streams.get(id);
    if (!lasting) throw new LinkError('ELOST', id);
    lasting.attach(stream, position);
    if (!stream.closed.aborted) await new Promise((resolve) => stream.closed.addEventListener('abort', resolve));
  },
};
