import { PassThrough } from 'node:stream';
import type { ServerChannel } from 'ssh2';
import type { OutputChannel } from '../../protocol/action.js';
import { printable } from '../output.js';

/** ssh2 keeps a write that had to wait, and would send it again when the other stream next waits. */
const NOTHING_WAITS = { _chunk: undefined, _chunkcb: undefined, _chunkErr: undefined, _chunkcbErr: undefined };

/** One channel of an SSH connection. */
export class SshChannel {
  private written = Promise.resolve();

  /** `signal` aborts once the client has closed it. */
  constructor(
    private readonly channel: ServerChannel,
    private readonly signal: AbortSignal,
    readonly input = new PassThrough(),
  ) {
    // An error only means that the client has gone.
    for (const stream of [channel, channel.stderr]) stream.on('error', () => {});
    // Reading the channel itself to its end would close it for output too.
    channel.pipe(input);
  }

  /** Resolves when the client has had room for it, or has gone. */
  write(name: OutputChannel, bytes: Uint8Array | string): Promise<void> {
    const { channel, signal } = this;
    const send = (resolve: () => void): void => {
      if (signal.aborted) return resolve();
      const done = (): void => {
        signal.removeEventListener('abort', done);
        Object.assign(channel, NOTHING_WAITS);
        resolve();
      };
      signal.addEventListener('abort', done);
      (name === 'stderr' ? channel.stderr : channel).write(bytes, done);
    };
    return (this.written = this.written.then(() => new Promise(send)));
  }

  /** A terminal in raw mode needs the carriage return. */
  remark(message: string): Promise<void> {
    return this.write('stderr', `rigyard: ${printable(message)}\r\n`);
  }

  async end(status?: number): Promise<void> {
    await this.written;
    if (status !== undefined) this.channel.exit(status);
    this.channel.end();
  }
}
