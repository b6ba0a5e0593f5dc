import { closeSync, fstatSync, ftruncateSync, mkdirSync, openSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { Backlog } from '../src/protocol/backlog.js';
import { DATA_CHANNEL } from '../src/protocol/link.js';
import { KEPT_SPILLS, type SpillReport } from '../src/protocol/spills.js';
import type { Services } from './service.js';

const MAX_FILE_BYTES = 64 * 1024 * 1024;
/** The end of the output waits in memory, and is written last. */
const END_BYTES = 4 * 1024 * 1024;
/** Room for the line that marks a gap. */
const MARK_BYTES = 1024;
const MAX_START_BYTES = MAX_FILE_BYTES - END_BYTES - MARK_BYTES;
const MAX_NOTES = 1000;
const REMOVED = `[rigyard: this output was removed to make room. Only the last ${KEPT_SPILLS} long outputs are kept.]\n`;

type Cause = NonNullable<SpillReport['cause']>;
const CAUSES: Record<Cause, string> = {
  size: 'the output was too long',
  disk: 'the disk had no room for them',
  removed: 'this file was removed or changed while the command ran',
};

/** By path. */
const running = new Map<string, Spill>();
const finished = new Map<string, SpillReport>();
/** The files that hold only the note that they were removed. */
const notes: string[] = [];

function writeAt(fd: number, bytes: Buffer, position: number): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(fd, bytes, done, bytes.length - done, position + done);
}

function makeRoom(): void {
  for (const path of [...finished.keys()].slice(0, -KEPT_SPILLS)) {
    finished.delete(path);
    notes.push(path);
    try {
      rmSync(path);
      writeFileSync(path, REMOVED, { flag: 'wx' });
      for (const old of notes.splice(0, notes.length - MAX_NOTES)) rmSync(old, { force: true });
    } catch {
      // It is gone already, or the disk has no room for the note.
    }
  }
}

/**
 * Keeps long output in a file, so that what a reply had to cut can be read without running the command again. The file
 * gets the start and the end, and between them a line that says what it lacks. No failure of it fails the command.
 */
export class Spill {
  readonly ended: Promise<void>;
  private readonly last = new Backlog();
  private markEnded = (): void => {};
  private fd: number | undefined;
  private startBytes = 0;
  /** Why the file takes no more of the start. */
  private cause: Cause | undefined;

  constructor(
    private readonly path: string,
    private readonly afterBytes: number,
  ) {
    this.ended = new Promise((resolve) => (this.markEnded = resolve));
    running.set(path, this);
  }

  add(bytes: Buffer): void {
    const { last } = this;
    last.add({ channel: DATA_CHANNEL, bytes });
    if (last.end > this.afterBytes && !this.cause) {
      try {
        const more = this.since(this.startBytes).subarray(0, MAX_START_BYTES - this.startBytes);
        writeAt(this.open(), more, this.startBytes);
        this.startBytes += more.length;
        if (this.startBytes === MAX_START_BYTES) this.cause = 'size';
      } catch {
        this.cause = 'disk';
      }
    }
    last.dropBefore(last.end - END_BYTES);
  }

  end(): void {
    if (this.last.end > this.afterBytes) {
      finished.set(this.path, this.complete());
      makeRoom();
    }
    running.delete(this.path);
    this.markEnded();
  }

  private since(position: number): Buffer {
    const parts = (this.last.from(position) ?? []).flatMap((item) => (item.channel === 'message' ? [] : item.bytes));
    return (parts.length === 1 && parts[0]) || Buffer.concat(parts);
  }

  private open(): number {
    if (this.fd === undefined) mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    return (this.fd ??= openSync(this.path, 'w'));
  }

  private close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }

  private complete(): SpillReport {
    const stats = this.fd === undefined ? undefined : fstatSync(this.fd);
    if (stats && (stats.nlink === 0 || stats.size < this.startBytes)) {
      this.close();
      this.startBytes = 0;
      this.cause = 'removed';
    }
    const { startBytes } = this;
    const endBytes = Math.min(this.last.end - startBytes, END_BYTES);
    // On a full disk, the end takes the place of as much of the start.
    const room = Math.max(0, startBytes - MARK_BYTES);
    const fitting = Math.min(END_BYTES, Math.ceil(room / 2));
    const report =
      this.writeEnd(startBytes, endBytes, this.cause ?? 'size') ??
      this.writeEnd(room - fitting, fitting || Math.min(endBytes, MARK_BYTES), 'disk');
    this.close();
    if (report) return report;
    try {
      rmSync(this.path);
    } catch {
      // It could not be made at all.
    }
    return { start_bytes: 0, end_bytes: 0, cause: 'disk' };
  }

  private writeEnd(start_bytes: number, end_bytes: number, cause: Cause): SpillReport | undefined {
    const total = this.last.end;
    const missing = total - start_bytes - end_bytes;
    const mark = missing > 0 ? `\n[rigyard: ${missing} of ${total} bytes are missing here: ${CAUSES[cause]}.]\n` : '';
    try {
      const fd = this.open();
      ftruncateSync(fd, start_bytes);
      writeAt(fd, Buffer.concat([Buffer.from(mark), this.since(total - end_bytes)]), start_bytes);
      return { start_bytes, end_bytes, cause: missing > 0 ? cause : undefined };
    } catch {
      return undefined;
    }
  }
}

export const spillServices: Services<'spill.report'> = {
  async 'spill.report'({ path }) {
    await running.get(path)?.ended;
    return finished.get(path) ?? ({ start_bytes: 0, end_bytes: 0, cause: 'removed' } satisfies SpillReport);
  },
};

export function removeSpills(): void {
  for (const path of [...running.keys(), ...finished.keys(), ...notes]) rmSync(path, { force: true });
}
