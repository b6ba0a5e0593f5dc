import { link, mkdir, rm, stat, writeFile } from 'node:fs/promises';
import { parse } from 'node:path';
import { bytesOf, errnoOf, type LinkStream } from '../../../plugin/guest-side.js';
import { DROPS } from '../wire.js';

let drafts = 0;

/** A file shows under its name only once it is whole. The second `a.txt` is `a (2).txt`. */
export async function saveDrop(file: string, stream: LinkStream): Promise<{ path: string; size: number }> {
  const draft = `${DROPS}/.rigyard-upload-${++drafts}`;
  const { name, ext } = parse(file);
  await mkdir(DROPS, { recursive: true });
  try {
    await writeFile(draft, bytesOf(stream));
    for (let copy = 1; ; copy++) {
      const path = `${DROPS}/${copy === 1 ? file : `${name} (${copy})${ext}`}`;
      try {
        await link(draft, path);
        return { path, size: (await stat(path)).size };
      } catch (error) {
        if (errnoOf(error) !== 'EEXIST') throw error;
      }
    }
  } finally {
    await rm(draft, { force: true });
  }
}
