import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { Keeper } from '../machines/keeper.js';

export const QMP_SOCKET = 'qmp';
const SILENCE_MS = 60_000;
const MAX_BYTES = 16 * 1024 * 1024;
const POLL_MS = 2;

const message = z.object({ return: z.unknown().optional(), error: z.object({ desc: z.string() }).optional() });
const migration = z.object({ status: z.string().optional(), 'error-desc': z.string().optional() });

/** A short conversation with QEMU's monitor, one command at a time. */
export class Qmp implements Disposable {
  private readonly socket: Socket;
  private readonly lines: AsyncIterator<string, undefined>;

  private constructor(socket: Socket) {
    this.socket = socket;
    const reader = createInterface({ input: socket });
    this.lines = reader[Symbol.asyncIterator]();
    // Every error is followed by 'close', which ends the lines.
    reader.on('error', () => {});
    socket.on('error', () => {}).on('close', () => reader.close());
    socket
      .setTimeout(SILENCE_MS, () => socket.destroy())
      .on('data', () => socket.bytesRead > MAX_BYTES && socket.destroy());
  }

  static async connect(keeper: Keeper): Promise<Qmp> {
    const qmp = new Qmp(await keeper.connect(QMP_SOCKET));
    await qmp.execute('qmp_capabilities').catch((error: unknown) => {
      qmp[Symbol.dispose]();
      throw error;
    });
    return qmp;
  }

  async execute(command: string, args: object = {}): Promise<unknown> {
    this.socket.write(`${JSON.stringify({ execute: command, arguments: args })}\n`);
    for (;;) {
      const { value } = await this.lines.next().catch(() => ({ value: undefined }));
      if (value === undefined) throw new Error('QEMU ended.');
      // The greeting and events have neither field.
      const reply = message.parse(JSON.parse(value));
      if (reply.error) throw new Error(`QEMU refused ${command}: ${reply.error.desc}`);
      if (reply.return !== undefined) return reply.return;
    }
  }

  /** Saves or loads the state of the devices. Memory is left out: it is a file already. */
  async migrate(command: 'migrate' | 'migrate-incoming', uri: string, signal: AbortSignal): Promise<void> {
    await this.execute('migrate-set-capabilities', { capabilities: [{ capability: 'x-ignore-shared', state: true }] });
    await this.execute(command, { uri });
    for (;;) {
      const { status, 'error-desc': why } = migration.parse(await this.execute('query-migrate'));
      if (status === 'completed') return;
      if (status === 'failed')
        throw new Error(`QEMU could not move the machine's state: ${why ?? 'it gave no reason'}`);
      await sleep(POLL_MS, undefined, { signal });
    }
  }

  [Symbol.dispose](): void {
    this.socket.destroy();
  }
}
