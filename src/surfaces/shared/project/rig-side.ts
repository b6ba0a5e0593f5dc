import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import {
  checked,
  errnoOf,
  formatSize,
  type Guest,
  LIMITS,
  RigyardError,
  sendBody,
  tryJson,
} from '../../../plugin/index.js';
import { type Base, PROJECT_CODE_VERSION, type ProjectStep } from '../../../plugin/project.js';

type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
export type Sink = (bytes: Buffer) => Promise<void> | void;

export interface StepOptions {
  output?: Sink;
  /** Ties a step to the one that prepared for it. */
  batch?: string;
}

/**
 * Runs one step in the rig. The server does so over the link, and a client on another host through an action. `keep` is
 * the server's own: it rescues the rig's work, and gives a sentence on how to get it.
 */
export type RigSide = (step: ProjectStep | 'keep', input: Bytes, options?: StepOptions) => Promise<unknown>;

/** A folder of the host. */
export interface HostFolder {
  folder: string;
  /** Rigyard's own folders, its home first. They hold its keys. Nothing in them may reach a guest, and no guest's file may enter them. */
  privateFolders: readonly string[];
  /** The paths that a person wants copied, even if they look secret or git ignores them. */
  include: readonly string[];
  signal: AbortSignal;
}

/** A host folder, and the rig that has its copy. */
export interface Pairing extends HostFolder {
  rig: RigSide;
  /** For a rig whose work may have been applied to the folder. */
  rigId?: string;
}

const MAX_ANSWER_BYTES = 128 * 1024 * 1024;
const CODE = new URL('../../../../dist/guest/project.cjs', import.meta.url);
const INSTALLED = `/var/lib/rigyard/project-${PROJECT_CODE_VERSION}`;

export const objectId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);
export const pathList = z.array(z.string()).max(LIMITS.worktreeFiles);
export const batchName = z.string().regex(/^[a-z0-9]{1,32}$/);
export const newBatch = (): string => randomBytes(8).toString('hex');

const base = z.object({
  format: z.literal(2),
  files: z.array(z.tuple([z.string(), z.string(), z.string()])).max(LIMITS.worktreeFiles),
  repositories: z.array(
    z.object({
      path: z.string(),
      head: objectId.nullable(),
      branch: z.string().nullable(),
      refs: pathList,
      differs: pathList,
      staged: pathList,
      filters: pathList,
    }),
  ),
  originals: z.record(z.string(), z.tuple([batchName, z.number(), z.number()])),
});

function toDriver(guest: Guest, name: string, signal: AbortSignal): RigSide {
  return async (step, input, { output, batch } = {}) => {
    using stream = guest.open('driver', { name, request: { step, batch } }, signal);
    const read = async (): Promise<unknown> => {
      for await (const item of stream) {
        if (item.channel === 'message') return item.value;
        await output?.(item.bytes);
      }
      throw new RigyardError('action_failed', "The guest's reply was malformed.");
    };
    return (await Promise.all([sendBody(stream, input), read()]))[1];
  };
}

const drivers = new WeakMap<Guest, string>();

/** A machine from a kept checkpoint runs the agent that it was saved with, so it may have to be sent today's code. */
async function driverOf(guest: Guest, signal: AbortSignal): Promise<string> {
  const known = drivers.get(guest);
  if (known) return known;
  const version = await textFrom(toDriver(guest, 'project', signal), 'version').catch((error: unknown) => {
    if (errnoOf(error) !== 'MODULE_NOT_FOUND') throw error;
  });
  const isCurrent = version === String(PROJECT_CODE_VERSION);
  if (!isCurrent)
    await guest.call('file.write', { path: `${INSTALLED}.cjs` }, z.unknown(), { signal, body: await readFile(CODE) });
  const name = isCurrent ? 'project' : `../..${INSTALLED}`;
  drivers.set(guest, name);
  return name;
}

export function overLink(guest: Guest, signal: AbortSignal): RigSide {
  return async (...step) => toDriver(guest, await driverOf(guest, signal), signal)(...step);
}

export const asJson = (value: unknown): Bytes => [Buffer.from(JSON.stringify(value))];

export async function textFrom(
  rig: RigSide,
  step: Parameters<RigSide>[0],
  input: Bytes = [],
  batch?: string,
): Promise<string> {
  const parts: Buffer[] = [];
  let size = 0;
  const output: Sink = (bytes) => {
    parts.push(bytes);
    if ((size += bytes.length) <= MAX_ANSWER_BYTES) return;
    throw new RigyardError('too_large', `The rig's list of files is over ${formatSize(MAX_ANSWER_BYTES)}.`);
  };
  await rig(step, input, { output, batch });
  return Buffer.concat(parts).toString();
}

export async function jsonFrom<S extends z.ZodType>(
  rig: RigSide,
  step: ProjectStep,
  schema: S,
  input?: Bytes,
  batch?: string,
): Promise<z.output<S>> {
  return checked(schema, tryJson(await textFrom(rig, step, input, batch)));
}

/** Null if no folder has been copied into the rig. */
export function readBase(rig: RigSide): Promise<Base | null> {
  return jsonFrom(rig, 'read_base', base.nullable());
}
