import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { Keeper } from '../machines/keeper.js';

export const QMP_SOCKET = 'qmp';
export const LEAVE_SHARED_MEMORY = 'x-ignore-shared';
const STATE_SOCKET = 'state';
/** In bytes a second. QEMU's own limit is meant for a network. */
const UNLIMITED = 2 ** 40;
const SILENCE_MS = 60_000;
const MAX_BYTES = 16 * 1024 * 1024;
/** It is asked less often as time passes, so that its answers stay within that. */
const POLL_SHARE = 1 / 20;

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

  /** Saves or loads the state of the devices. Memory that is shared with a file is left out. */
  async migrate(command: 'migrate' | 'migrate-incoming', uri: string, signal: AbortSignal): Promise<void> {
    await this.execute('migrate-set-capabilities', {
      capabilities: [{ capability: LEAVE_SHARED_MEMORY, state: true }],
    });
    await this.execute(command, { uri });
    await this.until(signal, async () => {
      const { status, 'error-desc': why } = migration.parse(await this.execute('query-migrate'));
      if (status === 'failed')
        throw new Error(`QEMU could not move the machine's state: ${why ?? 'it gave no reason'}`);
      return status === 'completed';
    });
  }

  /** QEMU's sandbox lets it start no program, so the state comes over a socket. */
  async migrateTo(file: string, { socketFolder }: Keeper, signal: AbortSignal): Promise<void> {
    const path = join(socketFolder, STATE_SOCKET);
    const server = createServer().listen(path);
    try {
      await once(server, 'listening');
      await this.execute('migrate-set-parameters', { 'max-bandwidth': UNLIMITED });
      const saved = once(server, 'connection', { signal }).then(([socket]) =>
        pipeline(socket, createWriteStream(file, { highWaterMark: MAX_BYTES }), { signal }),
      );
      await Promise.all([saved, this.migrate('migrate', `unix:${path}`, signal)]);
    } finally {
      server.close();
    }
  }

  async until(signal: AbortSignal, holds: () => Promise<boolean>): Promise<void> {
    for (const start = performance.now(); !(await holds()); )
      await sleep(Math.min(1000, (performance.now() - start) * POLL_SHARE), undefined, { signal });
  }

  [Symbol.dispose](): void {
    this.socket.destroy();
  }
}
