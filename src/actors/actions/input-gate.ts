import type { ActionIo } from '../../plugin/action.js';
import { AbortScope } from '../../protocol/abort.js';
import { LinkError, STREAM_CLOSED } from '../../protocol/link.js';
import type { Principal } from '../../protocol/principal.js';
import { TYPED_CHARS } from '../recording/tape.js';
import type { Mailbox } from '../rig/mailbox.js';
import { holdsControl } from '../access/permissions.js';
import type { Rig } from '../rig/rig.js';

/** The control lock is checked again after each piece of this size. */
const PIECE_BYTES = 256 * 1024;

type Source = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

interface Parts {
  mailbox: Mailbox;
  caller: Principal;
  mutates: boolean;
  /** Aborts when the action is cancelled. */
  signal: AbortSignal;
  /** Aborts when the action has ended, or has gone to the next server. */
  ended: AbortSignal;
  progress(text: string): void;
}

/** What an action sends after its start passes here. It waits while someone else has control, and is counted. */
export class InputGate {
  /** How much of its caller's stream has been let through. */
  bytes = 0;
  /** The start of that stream. */
  head: Uint8Array = Buffer.alloc(0);

  constructor(private readonly parts: Parts) {}

  /** The start of the stream as text. Bytes that are no text are marked, and hide nothing that follows them. */
  get text(): string | undefined {
    return new TextDecoder().decode(this.head).replaceAll(/[\0\ufffd]+/g, '\ufffd') || undefined;
  }

  /** After a reload, the caller's stream goes on from what the guest has. */
  resumeAt(bytes: number): void {
    this.bytes = bytes;
    this.head = this.head.subarray(0, bytes);
  }

  /** The caller's streams, as the action gets them. */
  guard(io: ActionIo): ActionIo {
    return { ...io, input: this.pass(io.input, (piece) => this.note(piece)) };
  }

  /** The end of the input waits for the lock too, since a program acts on the end of its input. */
  async *pass(source: Source, onPiece?: (piece: Uint8Array) => void): AsyncGenerator<Uint8Array> {
    for await (const bytes of source) {
      for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
        while (!this.isOpen) await this.waitForHandBack();
        const piece = bytes.length > PIECE_BYTES ? bytes.subarray(start, start + PIECE_BYTES) : bytes;
        onPiece?.(piece);
        yield piece;
      }
    }
    while (!this.isOpen) await this.waitForHandBack();
  }

  private get isOpen(): boolean {
    const { mailbox, signal, ended } = this.parts;
    return !signal.aborted && !ended.aborted && !this.isLocked(mailbox.rig);
  }

  private isLocked(rig: Rig): boolean {
    return this.parts.mutates && rig.control !== null && !holdsControl(rig, this.parts.caller);
  }

  private async waitForHandBack(): Promise<void> {
    const { parts } = this;
    using scope = new AbortScope(parts.signal, parts.ended);
    if (!scope.signal.aborted) {
      parts.progress(`${parts.mailbox.rig.control?.holder.name} has control: input waits until they hand it back.`);
      await parts.mailbox.until((rig) => !this.isLocked(rig), scope.signal).catch(() => {});
    }
    parts.signal.throwIfAborted();
    // The sender treats this error like a guest that has stopped reading, and sends no end of input.
    if (parts.ended.aborted) throw new LinkError(STREAM_CLOSED, 'The action takes no more input.');
    parts.progress('Control was handed back: input goes on.');
  }

  private note(piece: Uint8Array): void {
    const room = TYPED_CHARS - this.head.length;
    if (room > 0) this.head = Buffer.concat([this.head, piece.subarray(0, room)]);
    this.bytes += piece.length;
  }
}
