import { LIMITS } from '../../../plugin/index.js';

const TAIL_BYTES = 64 * 1024;

/** Keeps the start of a command's output for programs, and its end too for a model. */
export class CappedOutput {
  totalBytes = 0;
  private readonly head: Buffer[] = [];
  private tail: Buffer = Buffer.alloc(0);

  add(bytes: Buffer): void {
    const room = Math.max(0, LIMITS.textFieldBytes - this.totalBytes);
    if (room > 0) this.head.push(bytes.subarray(0, room));
    if (bytes.length > room) this.tail = Buffer.concat([this.tail, bytes.subarray(room)]).subarray(-TAIL_BYTES);
    this.totalBytes += bytes.length;
  }

  get truncated(): boolean {
    return this.totalBytes > LIMITS.textFieldBytes;
  }

  /** Cut at the limit, but never within a character. */
  get text(): string {
    return new TextDecoder('utf-8', { ignoreBOM: true }).decode(Buffer.concat(this.head), { stream: this.truncated });
  }

  /** What came last, past the limit. */
  get ending(): string {
    return this.tail.toString();
  }
}
