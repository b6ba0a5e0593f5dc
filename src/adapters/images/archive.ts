import { existsSync } from 'node:fs';
import { lstat, readdir, readFile, rename, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { runProgram } from '../../plugin/programs.js';
import { invalid } from '../../protocol/errors.js';
import { type BuildCache, IMAGE_PREFIX } from './build-cache.js';
import { type Image, manifest, MANIFEST } from './images.js';

const MEMBER = new RegExp(`^(${IMAGE_PREFIX}[a-z0-9-]+)/([a-z.]+)?$`);

/** Writes images to one compressed tar, in which the disks stay sparse. */
export async function exportImages(cache: BuildCache, images: readonly Image[], file: string): Promise<void> {
  const names = new Set(images.map(({ folder }) => basename(folder)));
  if (!existsSync(dirname(resolve(file)))) throw invalid(`There is no folder ${dirname(file)}.`);
  const draft = `${resolve(file)}.part`;
  try {
    // Otherwise the tar of macOS adds a file of attributes for each file.
    const env = { ...process.env, COPYFILE_DISABLE: '1' };
    await runProgram('tar', ['-czSf', draft, '-C', cache.root, ...names], { env });
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Adds the images of an exported file to the cache, and gives their ids. */
export async function importImages(cache: BuildCache, file: string): Promise<string[]> {
  const refuse = (why: string): never => {
    throw invalid(`${file} cannot be imported: ${why}`);
  };
  const listing = await runProgram('tar', ['-tzf', resolve(file)]).catch(() =>
    refuse(
      existsSync(file)
        ? 'it is neither a qcow2 disk nor a complete file from `rigyard image export`. To convert a disk of another format, run `qemu-img convert -O qcow2`.'
        : 'there is no such file.',
    ),
  );
  const members = listing.split('\n').filter(Boolean);
  const names = new Set(
    members.map((member) => MEMBER.exec(member)?.[1] ?? refuse('`rigyard image export` did not make it.')),
  );
  if (names.size === 0) refuse('it is empty.');

  for (const name of names) {
    await cache.ensure(
      name,
      () => {},
      async (draft) => {
        await runProgram('tar', ['-xzf', resolve(file), '-C', draft, '--no-same-owner', '--strip-components=1', name]);
        const files = await readdir(draft);
        // A link could put a file of the host on a guest's disk.
        for (const each of files)
          if (!(await lstat(join(draft, each))).isFile()) refuse(`${each} is not a regular file.`);
        if (!files.includes(MANIFEST) || !files.includes('disk')) refuse(`${name} is incomplete.`);
        const { arch } = manifest.parse(JSON.parse(await readFile(join(draft, MANIFEST), 'utf8')));
        if (arch !== process.arch) refuse(`it is for ${arch}, and this host is ${process.arch}.`);
      },
    );
  }
  return [...names].map((name) => name.slice(IMAGE_PREFIX.length));
}
