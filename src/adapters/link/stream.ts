import {
  DATA_CHANNEL,
  LinkError,
  type LinkItem,
  type LinkStream,
  MAX_UNREAD_BYTES,
  STREAM_CLOSED,
} from '../../protocol/link.js';
import { encodeFrame, FRAME, type Frame, LinkFault, MAX_PAYLOAD_BYTES } from './frames.js';

/** How much one end may send that the other has not yet read. */
export const WINDOW_BYTES = 512 * 1024;
/** The reader widens a stream's window to this once so much has passed, so that a pause at one end does not stall the other. */
const WIDE_WINDOW_BYTES = MAX_UNREAD_BYTES;
const MAX_MESSAGE_BYTES = 2 * 1024 * 1024;
/** Each frame costs this much more than its payload, so that a window bounds the count of frames too. */
const FRAME_COST_BYTES = 256;
const MESSAGE_END = 0;
const MESSAGE_PART = 255;

/** What a stream needs from its multiplexer. */
export interface Wire {
  write(frame: Buffer): void;
  /** Set while the transport's own buffer is full. */
  drained(): Promise<void> | undefined;
  /** Whether this stream may have a wide window. Few do, since each can be filled. */
  widen(stream: number): boolean;
  forget(stream: number): void;
}

const cost = (payload: Uint8Array): number => payload.length + FRAME_COST_BYTES;
const wellFormed = (_key: string, value: unknown): unknown =>
  typeof value === 'string' ? value.toWellFormed() : value;

export class MuxStream implements LinkStream {
  private readonly closer = new AbortController();
  readonly closed: AbortSignal = this.closer.signal;
  private readonly inbox: Frame[] = [];
  private sendCredit = WINDOW_BYTES;
  private receiveCredit = WINDOW_BYTES;
  private owedCredit = 0;
  /** Until its window may be widened. */
  private narrowBytes = WIDE_WINDOW_BYTES;
  private sending: Promise<void> = Promise.resolve();
  private peerEnded = false;
  private wakeReader: (() => void) | undefined;
  private wakeSender: (() => void) | undefined;

  constructor(
    private readonly id: number,
    private readonly wire: Wire,
  ) {}

  get unreadBytes(): number {
    return WIDE_WINDOW_BYTES - this.sendCredit;
  }

  send(bytes: Uint8Array, channel: number = DATA_CHANNEL): Promise<void> {
    return this.inTurn(() => this.sendFrames(bytes, channel, channel));
  }

  sendMessage(value: unknown): Promise<void> {
    return this.inTurn(() => this.sendFrames(Buffer.from(JSON.stringify(value)), MESSAGE_PART, MESSAGE_END));
  }

  end(): Promise<void> {
    return this.inTurn(async () => {
      if (!this.closed.aborted) this.wire.write(encodeFrame(FRAME.end, this.id));
    });
  }

  close(error?: LinkError): void {
    if (this.closed.aborted) return;
    const why = error ? Buffer.from(`${error.code} ${error.message}`).subarray(0, 1024) : undefined;
    this.wire.write(encodeFrame(FRAME.close, this.id, 0, why));
    this.inbox.length = 0;
    this.abort(error ?? new LinkError(STREAM_CLOSED, 'The stream was closed.'));
  }

  async readMessage(): Promise<unknown> {
    const item = await this.read();
    if (item?.channel !== 'message') throw new LinkError('EPROTO', 'A message was expected.');
    return item.value;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<LinkItem> {
    for (let item = await this.read(); item; item = await this.read()) yield item;
  }

  /** Takes a frame from the other end. */
  receive(frame: Frame): void {
    if (frame.type === FRAME.close) {
      const [, code = STREAM_CLOSED, message = 'The other end closed the stream.'] =
        /^(\w{1,32}) (.*)$/s.exec(frame.payload.toString('utf8', 0, 1024)) ?? [];
      this.abort(new LinkError(code, message));
    } else if (frame.type === FRAME.credit) {
      this.sendCredit += frame.payload.length === 4 ? frame.payload.readUInt32BE() : Number.POSITIVE_INFINITY;
      if (this.sendCredit > WIDE_WINDOW_BYTES) throw new LinkFault('it granted more than a window');
      this.wakeSender?.();
    } else {
      if (this.peerEnded) throw new LinkFault('it sent on a stream that it had ended');
      if (frame.type === FRAME.end) this.peerEnded = true;
      else {
        this.receiveCredit -= cost(frame.payload);
        if (this.receiveCredit < 0) throw new LinkFault('it sent past its window');
        this.inbox.push(frame);
      }
      this.wakeReader?.();
    }
  }

  /** Ends the stream without telling the other end. What has arrived can still be read. */
  abort(error: LinkError): void {
    this.wire.forget(this.id);
    this.closer.abort(error);
    this.wakeReader?.();
    this.wakeSender?.();
  }

  private inTurn(step: () => Promise<void>): Promise<void> {
    const done = this.sending.then(step);
    // The caller of this send gets its error; later sends find the stream closed for themselves.
    this.sending = done.catch(() => {});
    return done;
  }

  private async sendFrames(bytes: Uint8Array, channel: number, lastChannel: number): Promise<void> {
    for (let start = 0; start < bytes.length; start += MAX_PAYLOAD_BYTES) {
      const payload = bytes.subarray(start, start + MAX_PAYLOAD_BYTES);
      while (this.sendCredit < cost(payload) && !this.closed.aborted) {
        await new Promise<void>((resolve) => (this.wakeSender = resolve));
      }
      await this.wire.drained();
      this.closed.throwIfAborted();
      this.sendCredit -= cost(payload);
      const last = start + payload.length === bytes.length;
      this.wire.write(encodeFrame(FRAME.data, this.id, last ? lastChannel : channel, payload));
    }
  }

  private async read(): Promise<LinkItem | undefined> {
    const parts: Buffer[] = [];
    let messageCost = 0;
    for (;;) {
      const frame = this.inbox.shift();
      if (!frame) {
        if (this.peerEnded) return undefined;
        this.closed.throwIfAborted();
        await new Promise<void>((resolve) => (this.wakeReader = resolve));
        continue;
      }
      this.grant(cost(frame.payload));
      if (frame.channel !== MESSAGE_PART && frame.channel !== MESSAGE_END) {
        return { channel: frame.channel, bytes: frame.payload };
      }
      parts.push(frame.payload);
      messageCost += cost(frame.payload);
      if (messageCost > MAX_MESSAGE_BYTES) throw new LinkError('EPROTO', 'A message was past the size limit.');
      if (frame.channel === MESSAGE_END) return { channel: 'message', value: parseMessage(Buffer.concat(parts)) };
    }
  }

  private grant(bytes: number): void {
    this.owedCredit += bytes;
    if (this.owedCredit < WINDOW_BYTES / 2 || this.closed.aborted) return;
    if ((this.narrowBytes -= this.owedCredit) <= 0 && this.wire.widen(this.id)) {
      this.narrowBytes = Number.POSITIVE_INFINITY;
      this.owedCredit += WIDE_WINDOW_BYTES - WINDOW_BYTES;
    }
    const payload = Buffer.allocUnsafe(4);
    payload.writeUInt32BE(this.owedCredit);
    this.receiveCredit += this.owedCredit;
    this.owedCredit = 0;
    this.wire.write(encodeFrame(FRAME.credit, this.id, 0, payload));
  }
}

function parseMessage(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString(), wellFormed);
  } catch {
    throw new LinkError('EPROTO', 'A message was not JSON.');
  }
}
