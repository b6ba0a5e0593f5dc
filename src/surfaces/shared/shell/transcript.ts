import { StringDecoder } from 'node:string_decoder';
import {
  type ActionContext,
  afterCut,
  COMMANDS_TRACK,
  cutBetweenWords,
  formatSize,
  type OutputChannel,
  type Recording,
  shellWord,
  splitUnfinished,
  terminalFilter,
} from '../../../plugin/index.js';

/** A command may stream hundreds of megabytes a second, and recording must not slow it. */
const BYTES_PER_SECOND = 256 * 1024;
const TAIL_BYTES = 8 * 1024;
const MAX_COMMAND_CHARS = 4000;

const asLines = (text: string): string => text.replaceAll(/\r?\n/g, '\r\n');

const newChannel = (name: OutputChannel) => ({
  name,
  decoder: new StringDecoder(),
  skippedBytes: 0,
  tail: [] as Buffer[],
});
type Channel = ReturnType<typeof newChannel>;

/** A line waits for its end, so that no other output comes between the halves of a secret. Plain data, for a reload. */
export type UnfinishedLines = Partial<Record<OutputChannel, string>>;

/** One command and its output in the recording, as a terminal would have shown them. */
export class Transcript {
  private readonly recording: Recording;
  private readonly channels = { stdout: newChannel('stdout'), stderr: newChannel('stderr') };
  private readonly filter = terminalFilter('lines');
  private second = { start: 0, bytes: 0 };
  private atLineStart = true;

  constructor(
    { recording }: ActionContext,
    private readonly unfinished: UnfinishedLines = {},
  ) {
    this.recording = recording;
  }

  prompt({ by }: ActionContext, { command, argv = [] }: { command?: string; argv?: string[] }, suffix = ''): this {
    const whole = command ?? argv.map(shellWord).join(' ');
    // Each character of a command is shown, and none is obeyed.
    const line = cutBetweenWords(whole, MAX_COMMAND_CHARS).replaceAll(/[^\P{Cc}\n\t]/gu, '\ufffd');
    this.print(`\x1b[0;36m${by.name}\x1b[0m $ \x1b[1m${line}${suffix}\x1b[0m\n`);
    return this;
  }

  add(bytes: Buffer, name: OutputChannel = 'stdout'): void {
    const now = performance.now();
    if (now - this.second.start > 1000) {
      this.second = { start: now, bytes: 0 };
      for (const channel of Object.values(this.channels)) this.closeGap(channel);
    }
    const channel = this.channels[name];
    if ((this.second.bytes += bytes.length) <= BYTES_PER_SECOND) return this.show(channel, bytes);
    channel.skippedBytes += bytes.length;
    channel.tail = [...(bytes.length < TAIL_BYTES ? channel.tail.slice(-64) : []), bytes];
  }

  /** The remark is the server's own. */
  end(remark?: string): void {
    for (const channel of Object.values(this.channels)) {
      this.closeGap(channel);
      this.print(this.filter(this.unfinished[channel.name] ?? ''));
      this.unfinished[channel.name] = '';
      if (!this.atLineStart) this.print('\n');
    }
    this.print(`\x1b[0m${remark ? `\x1b[31m${remark}\x1b[0m\n` : ''}`);
  }

  private show(channel: Channel, bytes: Buffer, isTail = false): void {
    const decoded = channel.decoder.write(bytes);
    const text = isTail ? afterCut(decoded) : (this.unfinished[channel.name] ?? '') + decoded;
    const { whole, unfinished } = splitUnfinished(text);
    this.unfinished[channel.name] = unfinished;
    this.print(this.filter(whole));
  }

  private closeGap(channel: Channel): void {
    const { skippedBytes, tail } = channel;
    if (skippedBytes === 0) return;
    Object.assign(channel, { skippedBytes: 0, tail: [] });
    const last = Buffer.concat(tail).subarray(-TAIL_BYTES);
    const lost = skippedBytes - last.length;
    if (lost > 0) this.print(`\n\x1b[0;33m[${formatSize(lost)} came too fast to be recorded]\x1b[0m\n`);
    this.show(channel, last, lost > 0);
  }

  private print(text: string): void {
    if (text === '') return;
    this.atLineStart = text.endsWith('\n');
    this.recording.print(COMMANDS_TRACK, asLines(text));
  }
}
