import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { mkdtemp, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import tar from 'tar-stream';
import { z } from 'zod';
import { formatSize, LIMITS, RigyardError, checked, tryJson } from '../../../plugin/index.js';
import { blobHash, LEFT_REASONS, WORK_MEMBER, type Work } from '../../../plugin/project.js';
import { objectId, type Sink } from './rig-side.js';

/** The list of an archive's work comes on top of the limit for its contents. */
export const MAX_LIST_BYTES = 256 * 1024 ** 2;

const many = <Item extends z.ZodType>(item: Item): z.ZodArray<Item> => z.array(item).max(2 * LIMITS.worktreeFiles);
const path = z.string().max(16_384);
const state = z.string().regex(/^(folder|special|[fx]:[0-9a-f]{40}|l:[^\0]{1,4096})$/);
const entry = z
  .string()
  .regex(/^(100644|100755|120000|160000) ([0-9a-f]{40}|[0-9a-f]{64})$/)
  .nullable();
const edits = many(z.tuple([path, entry]));
const member = z.int().min(0);
const changes = many(
  z.object({
    path,
    before: state.nullable(),
    after: state.nullable(),
    earlier: z.array(state).max(10).optional(),
    in_repository: z.literal(true).optional(),
  }),
);

const work: z.ZodType<Work> = z.object({
  format: z.literal(1),
  mark: z.string().max(64).nullable(),
  files: changes,
  taken_back: changes.optional(),
  repositories: z
    .array(
      z.object({
        path,
        format: z.enum(['sha1', 'sha256']),
        is_new: z.boolean(),
        given: objectId.nullable(),
        head: objectId.nullable(),
        branch: path.nullable(),
        refs: z.array(z.tuple([path, objectId])).max(10_000),
        shallow: many(objectId),
        uncommitted: edits,
        staged: edits,
        pending: many(
          z.object({ path, from: entry, to: entry, committed: z.boolean(), opaque: z.literal(true).optional() }),
        ),
        pack: many(member).refine((pieces) => new Set(pieces).size === pieces.length),
        lfs: many(member),
      }),
    )
    .max(10_000),
  left: many(z.object({ path, why: z.enum(LEFT_REASONS) })),
});

/** A rig's work, unpacked. No file here has a name that the guest chose. */
export interface Archive {
  work: Work;
  /** A folder for whatever is made from it. */
  scratch: string;
  /** The file of each content that it has, by id. */
  contents: Map<string, string>;
  member(number: number): string;
}

/** Counts bytes, and throws once they are more than the work of one rig may be. */
export function boundedBy(maxBytes: number): (bytes: Uint8Array) => void {
  let size = 0;
  return (bytes) => {
    if ((size += bytes.length) <= maxBytes + MAX_LIST_BYTES) return;
    throw new RigyardError(
      'too_large',
      `The rig's work is over ${formatSize(maxBytes)}. Name what it built in .gitignore.`,
    );
  };
}

const damaged = (): RigyardError => new RigyardError('action_failed', "The archive of the rig's work is damaged.");

/** Unpacks what `send` writes, into a new folder below `parent`. */
export async function receiveArchive(parent: string, send: (sink: Sink) => Promise<unknown>): Promise<Archive> {
  const scratch = await mkdtemp(join(parent, 'work-'));
  const contents = new Map<string, string>();
  const extract = tar.extract();
  const broken = new AbortController();
  const count = boundedBy(LIMITS.carriedBytes);

  async function unpack(): Promise<void> {
    let members = 0;
    for await (const member of extract) {
      const { name, size, type } = member.header;
      const isList = name === WORK_MEMBER && size <= MAX_LIST_BYTES;
      if (type !== 'file' || (!isList && name !== String(members++))) throw damaged();
      const hash = blobHash(size);
      member.on('data', (bytes) => hash.update(bytes as Buffer));
      await pipeline(member, createWriteStream(join(scratch, name), { flags: 'wx' }));
      contents.set(hash.digest('hex'), join(scratch, name));
    }
  }
  const unpacking = unpack().catch((error: unknown) => {
    // A fault of the host's disk has a code, and one of the tar has none.
    broken.abort(
      error instanceof Error && 'syscall' in error && !('code' in error && error.code === 'EEXIST') ? error : damaged(),
    );
  });
  try {
    await send(async (bytes) => {
      broken.signal.throwIfAborted();
      count(bytes);
      if (!extract.write(bytes)) await once(extract, 'drain', { signal: broken.signal }).catch(() => {});
    });
    extract.end(null);
  } catch (error) {
    extract.destroy(damaged());
    throw error;
  } finally {
    await unpacking;
  }
  broken.signal.throwIfAborted();
  const list = await readFile(join(scratch, WORK_MEMBER), 'utf8').catch(() => Promise.reject(damaged()));
  return { work: checked(work, tryJson(list)), scratch, contents, member: (number) => join(scratch, String(number)) };
}
