import { z } from 'zod';
import type { Guest } from '../../plugin/guest.js';
import { lengthOf } from '../../protocol/backlog.js';
import { errnoOf } from '../../protocol/errors.js';
import type { GuestRequests, GuestService, LastingNote } from '../../protocol/guest-services.js';
import { LinkError, type LinkItem, type LinkStream, STREAM_CLOSED } from '../../protocol/link.js';
import { interruptedByReload } from './suspension.js';

const lastingNote: z.ZodType<LastingNote> = z.discriminatedUnion('lasting', [
  z.object({ lasting: z.literal('attached'), input_bytes: z.number().int().min(0) }),
  z.object({ lasting: z.literal('failed'), code: z.string().regex(/^\w{1,32}$/), message: z.string().max(1024) }),
]);

const noteIn = (item: LinkItem | undefined): LastingNote | undefined =>
  item?.channel === 'message' && Object.hasOwn(Object(item.value), 'lasting')
    ? lastingNote.safeParse(item.value).data
    : undefined;

/** Each stream gets its own signal, since a shared one would keep every stream that listened to it in memory. */
const untilClosed = (): AbortSignal => new AbortController().signal;

/** The server's end of an action's stream, which the guest keeps when the link goes down. It counts what has been read. */
export class LastingStream implements LinkStream {
  /** How far the stream has been read. Undefined if the caller is gone, and so has no use for missed output. */
  position: number | undefined;
  /** Whether the guest has said that it keeps the stream. The agent in an old checkpoint keeps none. */
  isKept: boolean;
  /** Whether the action has stopped reading it. */
  isRead = false;
  private link: { stream: LinkStream; items: AsyncIterator<LinkItem> } | undefined;
  private suspended = false;

  /** `left` is given for a stream that an earlier server opened. */
  constructor(
    /** What the action needs in order to go on from `position`. */
    readonly state: unknown,
    left?: { position: number | undefined },
  ) {
    this.position = left ? left.position : 0;
    this.isKept = left !== undefined;
  }

  open<S extends GuestService>(guest: Guest, id: string, service: S, request: GuestRequests[S]): void {
    this.connect(guest.open(service, { ...request, lasting: id }, untilClosed()));
  }

  /** Finds the stream that an earlier server opened. Returns how much of its input the guest has. */
  async attach(guest: Guest, id: string, signal: AbortSignal): Promise<number> {
    const stream = this.connect(guest.open('lasting.attach', { id, position: this.position }, untilClosed()));
    // A close must not overtake the request, or it would cancel nothing. Sends go out in turn.
    await stream.send(Buffer.alloc(0));
    this.closeOn(signal);
    const note = await this.read().then(noteIn, (error: unknown) => {
      if (!signal.aborted && !['ELOST', 'ENOSERVICE'].includes(errnoOf(error) ?? '')) throw error;
    });
    if (note?.lasting === 'attached') return note.input_bytes;
    if (signal.aborted) return 0;
    throw interruptedByReload('this action');
  }

  closeOn(signal: AbortSignal): void {
    if (signal.aborted) this.close();
    else signal.addEventListener('abort', () => this.close());
  }

  /** Hands the stream to the next server. From now on it yields nothing, and closing it does nothing. */
  suspend(): void {
    this.suspended = true;
  }

  get closed(): AbortSignal {
    return this.connected.stream.closed;
  }

  send(bytes: Uint8Array, channel?: number): Promise<void> {
    return this.connected.stream.send(bytes, channel);
  }

  sendMessage(value: unknown): Promise<void> {
    return this.connected.stream.sendMessage(value);
  }

  end(): Promise<void> {
    return this.connected.stream.end();
  }

  close(): void {
    if (!this.suspended) this.link?.stream.close();
  }

  async readMessage(): Promise<unknown> {
    const { value } = await this[Symbol.asyncIterator]().next();
    if (value?.channel !== 'message') throw new LinkError('EPROTO', 'A message was expected.');
    return value.value;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<LinkItem, undefined> {
    using _read = { [Symbol.dispose]: () => void (this.isRead = true) };
    for (let item = await this.read(); item; item = await this.read()) {
      const note = noteIn(item);
      if (note?.lasting === 'failed') throw new LinkError(note.code, note.message);
      if (note) this.isKept = true;
      else {
        if (this.position !== undefined) this.position += lengthOf(item);
        yield item;
      }
    }
  }

  private async read(): Promise<LinkItem | undefined> {
    const { done, value } = await this.connected.items.next();
    if (this.suspended) throw new LinkError(STREAM_CLOSED, 'The next server has this stream.');
    return done ? undefined : value;
  }

  private connect(stream: LinkStream): LinkStream {
    this.link = { stream, items: stream[Symbol.asyncIterator]() };
    return stream;
  }

  private get connected(): NonNullable<LastingStream['link']> {
    if (!this.link) throw new Error('The stream is not open yet.');
    return this.link;
  }
}
