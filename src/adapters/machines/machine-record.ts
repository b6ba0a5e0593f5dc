import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';

/** What a later server needs to know in order to adopt a machine, or to restore a snapshot of it. */
const machineRecord = z.object({
  accelerator: z.string().nullable(),
  image: z.string().nullable(),
  env: z.record(z.string(), z.string()),
  workdir: z.string(),
  identity: z.string().optional(),
});
export type MachineRecord = z.infer<typeof machineRecord>;
const RECORD = 'machine.json';

export async function readRecord(folder: string): Promise<MachineRecord> {
  return machineRecord.parse(JSON.parse(await readFile(join(folder, RECORD), 'utf8')));
}

export function writeRecord(folder: string, record: MachineRecord): Promise<void> {
  return writeFile(join(folder, RECORD), JSON.stringify(record));
}
