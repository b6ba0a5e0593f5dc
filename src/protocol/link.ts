/** One thing read from a stream: a JSON message, or bytes on a numbered channel. */
export type LinkItem = { channel: 'message'; value: unknown } | { channel: number; bytes: Buffer };

export const DATA_CHANNEL = 1;
export const STDERR_CHANNEL = 2;

/** The widest window: a reader is never further than this behind what has been sent on a stream. */
export const MAX_UNREAD_BYTES = 4 * 1024 * 1024;

/** A two-way stream on the link. Each direction has its own flow control, and ends by itself. */
export interface LinkStream extends AsyncIterable<LinkItem> {
  /** Resolves once the other end has room. Sends go out in the order of the calls. */
  send(bytes: Uint8Array, channel?: number): Promise<void>;
  sendMessage(value: unknown): Promise<void>;
  /** Reads the next item, which must be a message. */
  readMessage(): Promise<unknown>;
  /** Ends this direction, after what was sent. */
  end(): Promise<void>;
  /** Ends both directions at once. With an error, the other end's reads fail with it. */
  close(error?: LinkError): void;
  /** Aborts when either end closes the stream, or the link goes down. */
  readonly closed: AbortSignal;
  /** At most this much of what was sent has not been read. Without it, `MAX_UNREAD_BYTES` holds. */
  readonly unreadBytes?: number;
}

/** The one channel between the server and a guest. */
export interface Link {
  /** Opens a stream to a service at the other end. The request is its first message. */
  open(service: string, request: unknown): LinkStream;
}

export const LINK_DOWN = 'LINK_DOWN';
export const STREAM_CLOSED = 'STREAM_CLOSED';
export const TOO_MANY_STREAMS = 'TOO_MANY_STREAMS';

/** Why a stream ended early. `code` is one of the above, or a system error's name from the other end. */
export class LinkError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    // Every stream ends with one, and a stack is slow to take under emulation.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(message);
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** The bytes of a stream, whatever their channel. */
export async function* bytesOf(stream: LinkStream): AsyncGenerator<Buffer> {
  for await (const item of stream) if (item.channel !== 'message') yield item.bytes;
}

/** Sends all of `source`, then ends that direction. */
export async function sendAll(
  stream: LinkStream,
  source: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): Promise<void> {
  for await (const bytes of source) await stream.send(bytes);
  await stream.end();
}
