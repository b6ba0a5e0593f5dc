import { createWriteStream } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import cpio from 'cpio-stream';
import pLimit from 'p-limit';
import { pack } from 'tar-stream';
import { packageFile } from '../host/package-files.js';
import { entriesOf } from './deb-file.js';
import type { Mirror } from './mirror.js';
import { dependenciesOf } from './package-index.js';
import { fetchPackage, readIndex } from './signed-archive.js';

export interface BuilderRecipe {
  /** As Debian names it. */
  arch: string;
  /** Packages, beside the essential ones. */
  tools: readonly string[];
  /** The script that the kernel starts. */
  init: Buffer;
}

const DOWNLOADS_AT_ONCE = 4;
/** Whichever of these modules the kernel has not built in. */
const BOOT_FILES = /^\.\/(boot\/vmlinuz-.*|usr\/bin\/busybox|.*\/virtio_(mmio|blk|console)\.ko\.xz)$/;
/** The tools are unpacked into the guest's memory. */
const UNNEEDED = /^\.\/usr\/(share\/(doc|info|man|locale|zoneinfo)|lib\/[^/]+\/gconv)\//;

async function writeBootFiles(folder: string, debs: readonly Buffer[], init: Buffer): Promise<void> {
  const initrd = cpio.pack({ format: 'newc' });
  const add = (name: string, content: Buffer): void => initrd.entry({ name, type: 'file', mode: 0o755 }, content);
  for (const name of ['bin', 'modules']) initrd.entry({ name, type: 'directory', mode: 0o755 }, Buffer.alloc(0));
  add('init', init);
  for (const deb of debs) {
    for await (const { header, content } of entriesOf(deb, (name) => BOOT_FILES.test(name))) {
      const name = basename(header.name);
      if (name === 'busybox') add('bin/busybox', content);
      else if (name.endsWith('.ko.xz')) add(`modules/${name}`, content);
      else await writeFile(join(folder, 'kernel'), content);
    }
  }
  initrd.finalize();
  await writeFile(join(folder, 'initrd'), await buffer(initrd));
}

async function writeTools(folder: string, debs: readonly Buffer[]): Promise<void> {
  const tar = pack();
  const fill = async (): Promise<void> => {
    for (const deb of debs) {
      for await (const { header, content } of entriesOf(deb, (name) => !UNNEEDED.test(name)))
        await new Promise((resolve) => tar.entry(header, content, resolve));
    }
    tar.finalize();
  };
  await Promise.all([
    pipeline(tar, createWriteStream(join(folder, 'tools'))),
    fill().catch((error: Error) => tar.destroy(error)),
  ]);
}

/** Makes what the builder boots from, with no program of the host: `kernel`, `initrd`, and the tar `tools`. */
export async function assemble(mirror: Mirror, { arch, tools, init }: BuilderRecipe, folder: string): Promise<void> {
  const index = await readIndex(mirror, arch, await readFile(packageFile('assets/image/debian-archive-keyring.gpg')));
  const kernel = dependenciesOf(index.get(`linux-image-cloud-${arch}`)).flat();
  const boot = [...kernel, 'busybox-static'].map((name) => index.get(name));
  const limit = pLimit(DOWNLOADS_AT_ONCE);
  const wanted = [...boot, ...index.withDependencies([...index.essential(), ...tools])];
  const debs = await Promise.all(wanted.map((each) => limit(() => fetchPackage(mirror, each)))).finally(() =>
    limit.clearQueue(),
  );
  await writeBootFiles(folder, debs.slice(0, boot.length), init);
  await writeTools(folder, debs.slice(boot.length));
}
