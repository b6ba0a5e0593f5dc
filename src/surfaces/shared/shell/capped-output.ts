import { LIMITS } from '../../../plugin/index.js';

const TAIL_BYTES = 64 * 1024;

/** Plain data, so that one server can pass it to the next. */
export interface KeptOutput {
  totalBytes: number;
  head: Buffer[];
  tail: Buffer;
}

export const noOutput = (): KeptOutput => ({ totalBytes: 0, head: [], tail: Buffer.alloc(0) });

/** Keeps the start of a command's output for programs, and its end too for a model. */
export class CappedOutput {
  constructor(private readonly kept = noOutput()) {}

  add(bytes: Buffer): void {
    const { kept } = this;
    const room = Math.max(0, LIMITS.textFieldBytes - kept.totalBytes);
    if (room > 0) kept.head.push(bytes.subarray(0, room));
    if (bytes.length > room) kept.tail = Buffer.concat([kept.tail, bytes.subarray(room)]).subarray(-TAIL_BYTES);
    kept.totalBytes += bytes.length;
  }

  get totalBytes(): number {
    return this.kept.totalBytes;
  }

  get truncated(): boolean {
    return this.totalBytes > LIMITS.textFieldBytes;
  }

  /** Cut at the limit, but never within a character. */
  get text(): string {
    const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
    return decoder.decode(Buffer.concat(this.kept.head), { stream: this.truncated });
  }

  /** What came last, past the limit. */
  get ending(): string {
    return this.kept.tail.toString();
  }
}
