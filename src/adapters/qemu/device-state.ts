import { createReadStream, createWriteStream } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { LEAVE_SHARED_MEMORY } from './qmp.js';

/*
 * `xen-save-devices-state` leaves out the section that names the machine, which `migrate-incoming` expects. QEMU can be
 * told to do without it, but one that is newer than 7.2 then aborts when it migrates. So the section is put in here.
 */

/** A mark and a version. */
const HEADER_BYTES = 8;
const SUBSECTION = 5;
const CONFIGURATION = 7;
/** On each of the boards that are used. */
const PAGE_BITS = 12;

function word(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const short = (text: string): Buffer[] => [Buffer.of(text.length), Buffer.from(text)];
const subsection = (name: string): Buffer[] => [Buffer.of(SUBSECTION), ...short(`configuration/${name}`), word(1)];

/** `type` is what QEMU gives as the type of `/machine`. */
export function configurationOf(type: unknown): Buffer {
  const machine = z
    .string()
    .max(100)
    .parse(type)
    .replace(/-machine$/, '');
  return Buffer.concat([
    Buffer.of(CONFIGURATION),
    word(machine.length),
    Buffer.from(machine),
    ...subsection('target-page-bits'),
    word(PAGE_BITS),
    ...subsection('capabilities'),
    word(1),
    ...short(LEAVE_SHARED_MEMORY),
  ]);
}

/**
 * The version of the board that a state was saved on. A later QEMU loads the state only on that version. `microvm` has none.
 * A guest's QEMU wrote the file, so no other text is let through.
 */
export async function machineTypeIn(state: string): Promise<string | undefined> {
  const head = await buffer(createReadStream(state, { start: HEADER_BYTES, end: HEADER_BYTES + 64 }));
  if (head[0] !== CONFIGURATION || head.length < 5) return undefined;
  return /^(pc-q35|virt)-\d+\.\d+$/.exec(head.toString('latin1', 5, 5 + head.readUInt32BE(1)))?.[0];
}

/** Copies what `xen-save-devices-state` wrote, as a state that can be loaded. */
export async function copyDeviceState(devices: string, configuration: Buffer, state: string): Promise<void> {
  const head = await buffer(createReadStream(devices, { end: HEADER_BYTES }));
  const added = head[HEADER_BYTES] === CONFIGURATION ? [] : [configuration];
  await writeFile(state, [head.subarray(0, HEADER_BYTES), ...added]);
  await pipeline(createReadStream(devices, { start: HEADER_BYTES }), createWriteStream(state, { flags: 'a' }));
}
