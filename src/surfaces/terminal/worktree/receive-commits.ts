import { createReadStream } from 'node:fs';
import { copyFile, mkdir, open, readdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { formatSize, LIMITS, messageOf, RigyardError } from '../../../plugin/index.js';
import { type Git, gitIn } from './git.js';
import type { Pairing } from './rig-side.js';
import { withScratch } from './scratch.js';

const PACK_HEADER_BYTES = 12;

async function download({ rig }: Pairing, request: string, path: string): Promise<{ objects: number }> {
  await using file = await open(path, 'w+');
  let size = 0;
  await rig('pack', [Buffer.from(request)], async (bytes) => {
    if ((size += bytes.length) > LIMITS.carriedBytes) {
      throw new RigyardError(
        'too_large',
        `The rig's work is over ${formatSize(LIMITS.carriedBytes)}. Name what it built in .gitignore.`,
      );
    }
    await file.appendFile(bytes);
  });
  const { buffer } = await file.read(Buffer.alloc(PACK_HEADER_BYTES), 0, PACK_HEADER_BYTES, 0);
  return { objects: buffer.readUInt32BE(8) };
}

/** Throws unless every object is sound, and each of the commits is one, with all that it refers to. */
async function check(apart: Git, pack: string, commits: readonly string[]): Promise<void> {
  const input = `${commits.join('\n')}\n`;
  try {
    await apart(['index-pack', '--strict', '--stdin'], { input: createReadStream(pack) });
    const types = await apart(['cat-file', '--batch-check=%(objecttype)'], { input });
    if (types.split('\n').some((type) => type !== 'commit')) throw new Error('A ref is not a commit.');
    await apart(['rev-list', '--objects', '--quiet', '--stdin', '--not', '--all'], { input });
  } catch (error) {
    // Git quotes names from the objects.
    throw new RigyardError(
      'action_failed',
      "The rig's commits failed git's checks, and none was kept.",
      messageOf(error),
    );
  }
}

/**
 * Brings commits from the rig into the host's repository. The pack is the guest's work, so it is checked in a folder of
 * its own, and joins the repository only if it passes.
 */
export async function receiveCommits(pairing: Pairing, commits: readonly string[]): Promise<void> {
  const { folder, signal } = pairing;
  const git = gitIn(folder, signal);
  const objects = await git(['rev-parse', '--path-format=absolute', '--git-path', 'objects']);
  const head = await git(['rev-parse', '-q', '--verify', 'HEAD'], { allow: [1] });
  const tips = await git([
    'for-each-ref',
    '--format=%(objectname)',
    'refs/heads',
    'refs/tags',
    'refs/remotes',
    'refs/rigs',
  ]);
  const have = new Set([head, ...tips.split('\n')].filter(Boolean));

  await withScratch('carry', async (scratch) => {
    const [pack, quarantine] = [join(scratch, 'received'), join(scratch, 'objects')];
    const received = await download(pairing, `${[commits.join(' '), ...have].join('\n')}\n`, pack);
    await mkdir(join(quarantine, 'pack'), { recursive: true });
    const places = { GIT_OBJECT_DIRECTORY: quarantine, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects) };
    await check(gitIn(folder, signal, places), pack, commits);
    if (received.objects === 0) return;

    // Git finds a pack by its index, so that comes last.
    await mkdir(join(objects, 'pack'), { recursive: true });
    for (const name of (await readdir(join(quarantine, 'pack'))).sort().reverse()) {
      const draft = join(objects, 'pack', `tmp_${process.pid}_${name}.part`);
      await copyFile(join(quarantine, 'pack', name), draft);
      await rename(draft, join(objects, 'pack', name));
    }
  });
}
