/**
 * The link's bytes. A frame is: type (1), channel (1), stream (4), length (4), payload, and a closing byte.
 *
 * virtio-serial shows a guest no end of file, and a server that was killed may have left half a frame behind. So a
 * connection starts with enough zeros to fill any frame, which then lacks its closing byte and is dropped, followed by
 * a marker and a fresh nonce. The guest echoes the marker and the nonce, and frames follow.
 */
export const FRAME = { open: 1, data: 2, end: 3, close: 4, credit: 5 } as const;

export interface Frame {
  type: number;
  channel: number;
  stream: number;
  payload: Buffer;
}

export const MAX_PAYLOAD_BYTES = 64 * 1024;
export const NONCE_BYTES = 16;
const HEADER_BYTES = 10;
const CLOSING_BYTE = 0xa5;

export const MARKER = Buffer.from('\xffrigyard-link-1\xfe', 'latin1');
export const PADDING = Buffer.alloc(MAX_PAYLOAD_BYTES + 2 * (HEADER_BYTES + 1));

/** The other end broke the protocol. */
export class LinkFault extends Error {}

export function encodeFrame(type: number, stream: number, channel = 0, payload: Uint8Array = Buffer.alloc(0)): Buffer {
  const frame = Buffer.allocUnsafe(HEADER_BYTES + payload.length + 1);
  frame[0] = type;
  frame[1] = channel;
  frame.writeUInt32BE(stream, 2);
  frame.writeUInt32BE(payload.length, 6);
  frame.set(payload, HEADER_BYTES);
  frame[frame.length - 1] = CLOSING_BYTE;
  return frame;
}

export class FrameReader {
  private pending: Buffer = Buffer.alloc(0);
  /** What came after `pending`. Copying is slow under emulation, so only a frame that lies across reads is joined. */
  private readonly later: Buffer[] = [];
  private laterBytes = 0;

  push(bytes: Buffer): void {
    this.later.push(bytes);
    this.laterBytes += bytes.length;
  }

  /** The next whole frame, if it has arrived. Bytes that are no frame throw, and stay unread. */
  next(): Frame | undefined {
    if (!this.gather(HEADER_BYTES)) return undefined;
    const type = this.pending.readUInt8(0);
    const length = this.pending.readUInt32BE(6);
    if (type < FRAME.open || type > FRAME.credit) throw new LinkFault('it sent a frame of no known type');
    if (length > MAX_PAYLOAD_BYTES) throw new LinkFault('it sent a frame past the size limit');
    const end = HEADER_BYTES + length;
    if (!this.gather(end + 1)) return undefined;
    const bytes = this.pending;
    if (bytes[end] !== CLOSING_BYTE) throw new LinkFault('it sent a broken frame');
    this.pending = bytes.subarray(end + 1);
    // A copy, so that a small frame in a queue does not keep a whole read alive.
    const payload = length < 4096 ? Buffer.from(bytes.subarray(HEADER_BYTES, end)) : bytes.subarray(HEADER_BYTES, end);
    return { type, channel: bytes.readUInt8(1), stream: bytes.readUInt32BE(2), payload };
  }

  /** Drops everything through the next marker, and gives the nonce behind it. */
  nextNonce(): Buffer | undefined {
    this.gather(this.pending.length + this.laterBytes);
    const start = this.pending.indexOf(MARKER);
    const end = start + MARKER.length + NONCE_BYTES;
    if (start < 0 || end > this.pending.length) {
      this.pending = this.pending.subarray(start < 0 ? -MARKER.length : start);
      return undefined;
    }
    const nonce = this.pending.subarray(end - NONCE_BYTES, end);
    this.pending = this.pending.subarray(end);
    return nonce;
  }

  /** Makes `pending` at least that long, if so much has arrived. */
  private gather(length: number): boolean {
    if (this.pending.length >= length) return true;
    if (this.pending.length + this.laterBytes < length) return false;
    const parts = this.pending.length > 0 ? [this.pending] : [];
    let missing = length - this.pending.length;
    let used = 0;
    for (const bytes of this.later) {
      const part = parts.length === 0 ? bytes : bytes.subarray(0, missing);
      parts.push(part);
      this.laterBytes -= part.length;
      if (part.length < bytes.length) this.later[used] = bytes.subarray(part.length);
      else used++;
      if ((missing -= part.length) <= 0) break;
    }
    this.later.splice(0, used);
    this.pending = (parts.length === 1 && parts[0]) || Buffer.concat(parts);
    return true;
  }
}
