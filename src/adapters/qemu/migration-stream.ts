import { PAGE_BYTES } from './pages/page-map.js';
import { RUN_PAGES } from './pages/page-writer.js';

/*
 * A migration stream is a header, and then sections. Those that carry memory come first, and hold a record for each page.
 * The sections of the devices follow, and only QEMU can tell where one of them ends.
 */

const HEADER = Buffer.from('QEVM\0\0\0\x03');
const SECTION = { start: 1, part: 2, end: 3, subsection: 5, configuration: 7, footer: 0x7e };
/** A record starts with an offset in 64 bits, whose lowest bits say what follows. */
const RECORD = { zeros: 0x2, blocks: 0x4, page: 0x8, last: 0x10, sameBlock: 0x20, flush: 0x200 };
/** The name of the sections for memory, and also the id of the guest's main memory on QEMU's command line. */
const RAM = 'ram';
/** Enough for the longest record, or the start of any section. */
const LOOKAHEAD_BYTES = 2 * PAGE_BYTES;
/** The devices' state, with a screen's memory and the firmware, is a fraction of this. */
const MAX_STATE_BYTES = 128 * 1024 ** 2;
/** What the shortest part of it costs to keep. */
const LEAST_PART_BYTES = 128;

export interface PageRun {
  first: number;
  pages: Buffer;
}

const unreadable = (what: string): Error => new Error(`QEMU's saved state cannot be read: ${what}.`);

/** Takes the pages of the main memory out of a migration stream. The rest is a stream that QEMU can load by itself. */
export class MigrationStream {
  private readonly kept: Buffer[] = [];
  private keptBytes = 0;
  private bytes: Buffer = Buffer.alloc(0);
  private at = 0;
  private expected: 'header' | 'section' | 'record' | 'devices' = 'header';
  private block = '';
  private readonly runs: PageRun[] = [];
  private readonly run = { first: 0, count: 0, buffer: Buffer.allocUnsafeSlow(RUN_PAGES * PAGE_BYTES) };

  constructor(private readonly memoryBytes: number) {}

  /** Gives the runs of pages that this chunk completes. A few bytes can stand for many zeros, so it reads on only when asked. */
  *push(chunk: Buffer): Generator<PageRun> {
    this.bytes = Buffer.concat([this.bytes.subarray(this.at), chunk]);
    this.at = 0;
    while (this.bytes.length - this.at >= LOOKAHEAD_BYTES) {
      this.readNext();
      if (this.runs.length > 0) yield* this.runs.splice(0);
    }
  }

  /** Gives the last runs, and the stream without its pages. */
  end(): { runs: PageRun[]; state: Buffer } {
    while (this.at < this.bytes.length) this.readNext();
    if (this.expected !== 'devices') throw unreadable('it is cut short');
    this.endRun();
    return { runs: this.runs.splice(0), state: Buffer.concat(this.kept) };
  }

  private readNext(): void {
    const start = this.at;
    if (this.expected === 'header') this.readHeader();
    else if (this.expected === 'section') this.readSectionStart();
    else if (this.expected === 'devices') this.at = this.bytes.length;
    else if (this.readRecord() === 'taken') return;
    if ((this.keptBytes += Math.max(this.at - start, LEAST_PART_BYTES)) > MAX_STATE_BYTES)
      throw unreadable('it is too large');
    this.kept.push(Buffer.from(this.bytes.subarray(start, this.at)));
  }

  private readHeader(): void {
    if (!this.take(HEADER.length).equals(HEADER)) throw unreadable('it has an unknown header');
    this.expected = 'section';
  }

  private readSectionStart(): void {
    const type = this.byte();
    if (type === SECTION.configuration) this.skip(this.word());
    else if (type === SECTION.subsection) this.readSubsection();
    else if (type === SECTION.footer) this.word();
    else if (type === SECTION.start || type === SECTION.part || type === SECTION.end) {
      this.word();
      if (type === SECTION.start) {
        if (this.name() !== RAM) throw unreadable('it has a section of an unknown kind');
        // Its instance and its version.
        this.skip(8);
      }
      this.expected = 'record';
    } else this.expected = 'devices';
  }

  private readSubsection(): void {
    const name = this.name();
    this.word();
    const value = this.word();
    if (name === 'configuration/capabilities') for (let left = value; left > 0; left--) this.name();
    else if (name !== 'configuration/target-page-bits') throw unreadable('it has an unknown setting');
    else if (2 ** value !== PAGE_BYTES) throw unreadable('its pages have another size');
  }

  private readRecord(): 'taken' | 'kept' {
    const address = this.long();
    const flags = address % PAGE_BYTES;
    const offset = address - flags;
    const kind = flags & ~RECORD.sameBlock;
    if (kind === RECORD.page || kind === RECORD.zeros) {
      if (!(flags & RECORD.sameBlock)) this.block = this.name();
      const from = this.skip(kind === RECORD.page ? PAGE_BYTES : 1);
      if (this.block !== RAM) return 'kept';
      if (offset >= this.memoryBytes) throw unreadable('a page lies outside the memory');
      this.addPage(offset / PAGE_BYTES, kind === RECORD.page ? from : undefined);
      return 'taken';
    }
    if (kind === RECORD.last) this.expected = 'section';
    else if (kind === RECORD.blocks) this.readBlocks(offset);
    else if (kind !== RECORD.flush) throw unreadable('it has a record of an unknown kind');
    return 'kept';
  }

  /** Each block has a name, a length and, since shared memory is left out, an address. */
  private readBlocks(totalBytes: number): void {
    for (let left = totalBytes; left > 0; this.long()) {
      this.name();
      left -= this.long();
    }
  }

  /** `from` is where the page is in the bytes at hand. A page without that is zeros. */
  private addPage(page: number, from: number | undefined): void {
    const { run } = this;
    if (run.first + run.count !== page || run.count === RUN_PAGES) this.endRun();
    if (run.count === 0) run.first = page;
    const at = run.count++ * PAGE_BYTES;
    if (from === undefined) run.buffer.fill(0, at, at + PAGE_BYTES);
    else this.bytes.copy(run.buffer, at, from, from + PAGE_BYTES);
  }

  private endRun(): void {
    const { first, count, buffer } = this.run;
    if (count > 0) this.runs.push({ first, pages: Buffer.from(buffer.subarray(0, count * PAGE_BYTES)) });
    this.run.count = 0;
  }

  /** Gives where the skipped bytes start. */
  private skip(count: number): number {
    if (this.at + count > this.bytes.length) throw unreadable('it is cut short');
    return (this.at += count) - count;
  }

  private take(count: number): Buffer {
    return this.bytes.subarray(this.skip(count), this.at);
  }

  private byte(): number {
    return this.bytes.readUInt8(this.skip(1));
  }

  private word(): number {
    return this.bytes.readUInt32BE(this.skip(4));
  }

  private long(): number {
    return this.word() * 2 ** 32 + this.word();
  }

  private name(): string {
    return this.take(this.byte()).toString('latin1');
  }
}
