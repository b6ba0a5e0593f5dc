import { StringDecoder } from 'node:string_decoder';
import {
  type ActionContext,
  COMMANDS_TRACK,
  cutBetweenWords,
  formatSize,
  type Recording,
  shellWord,
  terminalFilter,
} from '../../../plugin/index.js';

/** A command may stream hundreds of megabytes a second, and recording must not slow it. */
const BYTES_PER_SECOND = 256 * 1024;
const TAIL_BYTES = 8 * 1024;
const MAX_COMMAND_CHARS = 4000;

const asLines = (text: string): string => text.replaceAll(/\r?\n/g, '\r\n');

/** One command and its output in the recording, as a terminal would have shown them. */
export class Transcript {
  private readonly recording: Recording;
  private readonly decoder = new StringDecoder();
  private readonly filter = terminalFilter('lines');
  private second = { start: 0, bytes: 0 };
  private skipped = { bytes: 0, tail: [] as Buffer[] };
  private atLineStart = true;

  constructor({ recording }: ActionContext) {
    this.recording = recording;
  }

  prompt({ by }: ActionContext, { command, argv = [] }: { command?: string; argv?: string[] }, suffix = ''): this {
    const whole = command ?? argv.map(shellWord).join(' ');
    // Each character of a command is shown, and none is obeyed.
    const line = cutBetweenWords(whole, MAX_COMMAND_CHARS).replaceAll(/[^\P{Cc}\n\t]/gu, '\ufffd');
    this.print(`\x1b[0;36m${by.name}\x1b[0m $ \x1b[1m${line}${suffix}\x1b[0m\n`);
    return this;
  }

  add(bytes: Buffer): void {
    const now = performance.now();
    if (now - this.second.start > 1000) {
      this.second = { start: now, bytes: 0 };
      this.closeGap();
    }
    if ((this.second.bytes += bytes.length) <= BYTES_PER_SECOND)
      return this.print(this.filter(this.decoder.write(bytes)));
    const { skipped } = this;
    skipped.bytes += bytes.length;
    skipped.tail = [...(bytes.length < TAIL_BYTES ? skipped.tail.slice(-64) : []), bytes];
  }

  /** The remark is the server's own. */
  end(remark?: string): void {
    this.closeGap();
    this.print(`${this.atLineStart ? '' : '\n'}\x1b[0m${remark ? `\x1b[31m${remark}\x1b[0m\n` : ''}`);
  }

  private closeGap(): void {
    const { bytes, tail } = this.skipped;
    if (bytes === 0) return;
    this.skipped = { bytes: 0, tail: [] };
    const last = Buffer.concat(tail).subarray(-TAIL_BYTES);
    if (bytes > last.length)
      this.print(`\n\x1b[0;33m[${formatSize(bytes - last.length)} came too fast to be recorded]\x1b[0m\n`);
    this.print(this.filter(this.decoder.write(last)));
  }

  private print(text: string): void {
    if (text === '') return;
    this.atLineStart = text.endsWith('\n');
    this.recording.print(COMMANDS_TRACK, asLines(text));
  }
}
