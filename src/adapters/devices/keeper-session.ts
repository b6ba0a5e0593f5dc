import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { z } from 'zod';
import type { DeviceSession, KeeperCommands } from '../../plugin/device.js';
import { packageFile } from '../host/package-files.js';
import type { Keeper } from '../machines/keeper.js';

/** The keeper waits this long past a deadline, so that a running server releases the device first. */
const DEADLINE_GRACE_MS = 3000;

export class KeeperSession implements DeviceSession {
  readonly id: string;
  readonly folder: string;
  private readonly record: string;

  constructor(
    private readonly keeper: Keeper,
    private readonly claimsFolder: string,
    private readonly deadline = 0,
  ) {
    this.id = keeper.id;
    this.folder = keeper.folder;
    this.record = join(keeper.folder, 'device.json');
  }

  async keep({ claim, run, atDeadline, env }: KeeperCommands): Promise<boolean> {
    await mkdir(this.claimsFolder, { recursive: true, mode: 0o700 });
    const args = [
      packageFile('dist/adapters/devices/keeper-program.js'),
      this.folder,
      String(this.deadline + DEADLINE_GRACE_MS),
      join(this.claimsFolder, createHash('sha256').update(claim).digest('hex')),
      JSON.stringify({ run, atDeadline }),
    ];
    const child = spawn(process.execPath, args, { env, detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
    const closed = once(child, 'close');
    const [said] = await Promise.race([once(child.stdout, 'data'), closed]);
    child.stdout.destroy();
    if (String(said).startsWith('kept')) {
      child.unref();
      return true;
    }
    await closed;
    if (String(said).startsWith('taken')) return false;
    throw new Error("The device's keeper did not start.");
  }

  async isKept(): Promise<boolean> {
    return (await this.keeper.processes()).length > 0;
  }

  async remember(facts: object): Promise<void> {
    await writeFile(`${this.record}.new`, JSON.stringify(facts));
    await rename(`${this.record}.new`, this.record);
  }

  async recall<Schema extends z.ZodType>(schema: Schema): Promise<z.output<Schema> | undefined> {
    return existsSync(this.record) ? schema.parse(JSON.parse(await readFile(this.record, 'utf8'))) : undefined;
  }
}
