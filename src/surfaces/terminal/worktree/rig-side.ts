import { z } from 'zod';
import type { WorktreeBase, WorktreeStep } from '../../../plugin/guest-side.js';
import { checked, formatSize, type Guest, LIMITS, RigyardError, sendBody } from '../../../plugin/index.js';

type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
export type Sink = (bytes: Buffer) => Promise<void> | void;

/** Runs one step in the rig. The server does so over the link, and a client on another host through an action. */
export type RigSide = (step: WorktreeStep, input: Bytes, output?: Sink) => Promise<void>;

/** A host folder, and the rig that has its copy. */
export interface Pairing {
  folder: string;
  rig: RigSide;
  /** Rigyard's own folders, which hold its keys. Nothing in them may reach a guest. */
  privateFolders: readonly string[];
  signal: AbortSignal;
}

const MAX_ANSWER_BYTES = 128 * 1024 * 1024;

export const objectId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);
export const pathList = z.array(z.string()).max(LIMITS.worktreeFiles);
const base = z
  .object({
    head: objectId.nullable(),
    files: z.array(z.tuple([z.string(), z.string(), z.string()])).max(LIMITS.worktreeFiles),
  })
  .nullable();

export function overLink(guest: Guest, signal: AbortSignal): RigSide {
  return async (step, input, output) => {
    using stream = guest.open('worktree', { step }, signal);
    const read = async (): Promise<void> => {
      for await (const item of stream) {
        if (item.channel === 'message') return;
        await output?.(item.bytes);
      }
      throw new RigyardError('action_failed', "The guest's reply was malformed.");
    };
    await Promise.all([sendBody(stream, input), read()]);
  };
}

export const asJson = (value: unknown): Bytes => [Buffer.from(JSON.stringify(value))];

export async function textFrom(rig: RigSide, step: WorktreeStep, input: Bytes = []): Promise<string> {
  const parts: Buffer[] = [];
  let size = 0;
  await rig(step, input, (bytes) => {
    parts.push(bytes);
    if ((size += bytes.length) <= MAX_ANSWER_BYTES) return;
    throw new RigyardError('too_large', `The rig's list of files is over ${formatSize(MAX_ANSWER_BYTES)}.`);
  });
  return Buffer.concat(parts).toString();
}

export async function jsonFrom<S extends z.ZodType>(
  rig: RigSide,
  step: WorktreeStep,
  schema: S,
  input?: Bytes,
): Promise<z.output<S>> {
  const text = await textFrom(rig, step, input);
  // What is not JSON fails the schema.
  return checked(
    schema,
    await Promise.resolve(text)
      .then(JSON.parse)
      .catch(() => undefined),
  );
}

/** Null if no folder has been copied into the rig. */
export function readBase(rig: RigSide): Promise<WorktreeBase | null> {
  return jsonFrom(rig, 'read_base', base);
}
