import type { Writable } from 'node:stream';
import { LINK_DOWN, type Link, LinkError, type LinkStream, TOO_MANY_STREAMS } from '../../protocol/link.js';
import { encodeFrame, FRAME, type Frame, LinkFault } from './frames.js';
import { MuxStream, type Wire } from './stream.js';

/** For each end: how many of the streams that it opened may be open at once. */
export const MAX_STREAMS = 1024;
const MAX_WIDE_STREAMS = 4;
/** Frames that no window pays for: opens, closes, and those for a stream that is gone. */
const MAX_FREE_FRAMES_PER_SECOND = 20_000;
const MAX_FREE_BYTES_PER_SECOND = 256 * 1024 * 1024;
/** Past the windows of all streams, so only a peer that provokes replies and never reads gets there. */
const MAX_BACKLOG_BYTES = 96 * 1024 * 1024;

export type Accept = (service: string, stream: LinkStream) => void;

/** Carries many streams over one connection. The host's streams have odd numbers, the guest's even ones. */
export class Mux implements Link {
  private readonly streams = new Map<number, MuxStream>();
  private readonly wide = new Set<number>();
  private readonly openCount = { own: 0, peer: 0 };
  private readonly free = { since: 0, frames: 0, bytes: 0 };
  private readonly wire: Wire;
  private nextId: number;
  private lastPeerId = 0;
  private down: LinkError | undefined;
  private draining: { promise: Promise<void>; done: () => void } | undefined;

  constructor(
    side: 'host' | 'guest',
    private readonly out: Writable,
    private readonly accept: Accept,
  ) {
    this.nextId = side === 'host' ? 1 : 2;
    this.wire = {
      write: (frame) => {
        if (this.down) return;
        // Each write interrupts the guest, so the frames of one turn go out together.
        if (out.writableCorked === 0) {
          out.cork();
          queueMicrotask(() => process.nextTick(() => out.uncork()));
        }
        out.write(frame);
      },
      drained: () => this.drained(),
      widen: (id) => this.wide.size < MAX_WIDE_STREAMS && Boolean(this.wide.add(id)),
      forget: (id) => {
        this.wide.delete(id);
        if (this.streams.delete(id)) this.openCount[this.openerOf(id)]--;
      },
    };
  }

  open(service: string, request: unknown): LinkStream {
    if (this.down) throw this.down;
    if (this.openCount.own >= MAX_STREAMS) throw new LinkError(TOO_MANY_STREAMS, 'Too many streams are open.');
    const id = this.nextId;
    this.nextId += 2;
    const stream = this.add(id);
    this.wire.write(encodeFrame(FRAME.open, id, 0, Buffer.from(service)));
    // If this fails the stream is closed, which its reader is told.
    stream.sendMessage(request).catch(() => {});
    return stream;
  }

  /** Throws a `LinkFault` if the frame breaks the protocol. */
  receive(frame: Frame): void {
    const stream = this.streams.get(frame.stream);
    if (!stream || frame.type !== FRAME.data) this.countFree(frame);
    if (frame.type !== FRAME.open) return stream?.receive(frame);
    if (this.openerOf(frame.stream) === 'own' || frame.stream <= this.lastPeerId) {
      throw new LinkFault('it opened a stream under a number that is not its to use');
    }
    this.lastPeerId = frame.stream;
    const opened = this.add(frame.stream);
    if (this.openCount.peer > MAX_STREAMS) opened.close(new LinkError(TOO_MANY_STREAMS, 'Too many streams are open.'));
    else this.accept(frame.payload.toString('utf8', 0, 64), opened);
  }

  /** Fails every stream. Nothing more is written. */
  close(): void {
    this.down ??= new LinkError(LINK_DOWN, 'The link to the guest is down.');
    for (const stream of this.streams.values()) stream.abort(this.down);
    this.draining?.done();
  }

  private openerOf(id: number): 'own' | 'peer' {
    return id % 2 === this.nextId % 2 ? 'own' : 'peer';
  }

  private add(id: number): MuxStream {
    const stream = new MuxStream(id, this.wire);
    this.streams.set(id, stream);
    this.openCount[this.openerOf(id)]++;
    return stream;
  }

  private drained(): Promise<void> | undefined {
    if (this.down || !this.out.writableNeedDrain) return undefined;
    if (!this.draining) {
      let resolve = (): void => {};
      const promise = new Promise<void>((settle) => (resolve = settle));
      const done = (): void => {
        this.out.off('drain', done);
        this.draining = undefined;
        resolve();
      };
      this.out.on('drain', done);
      this.draining = { promise, done };
    }
    return this.draining.promise;
  }

  private countFree(frame: Frame): void {
    const now = performance.now();
    if (now - this.free.since > 1000) Object.assign(this.free, { since: now, frames: 0, bytes: 0 });
    this.free.bytes += frame.payload.length;
    if (++this.free.frames > MAX_FREE_FRAMES_PER_SECOND || this.free.bytes > MAX_FREE_BYTES_PER_SECOND) {
      throw new LinkFault('it flooded the link');
    }
    if (this.out.writableLength > MAX_BACKLOG_BYTES) throw new LinkFault('it stopped reading');
  }
}
