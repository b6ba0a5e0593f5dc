import { constants, existsSync } from 'node:fs';
import { chmod, copyFile, link, lstat, mkdir, realpath, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { runProgram } from '../../plugin/programs.js';
import { removeTree } from '../../plugin/remove-tree.js';
import type { GuestParts, Image } from '../images/images.js';
import type { Keeper } from '../machines/keeper.js';

/** All that a domain's QEMU opens. */
export interface DomainFiles {
  folder: string;
  /** The domain's own disk, which libvirt may give to QEMU's user. */
  overlay: string;
  boot: { kernel: string; initrd: string } | undefined;
  /** The cache's disks, which libvirt must leave as they are. */
  shared: Record<'root' | 'tools' | 'agent', string>;
}

const { S_IROTH, S_IXOTH, COPYFILE_FICLONE } = constants;

/** The system's QEMU runs as a user who cannot enter the home. Unlike /tmp, this is on a disk. */
const outsideHome = ({ id }: Keeper): string => `/var/tmp/rigyard-${id}`;

/** A folder on the file system that holds the domain's disk. */
export const diskFolderOf = (keeper: Keeper): string =>
  existsSync(outsideHome(keeper)) ? outsideHome(keeper) : keeper.folder;

export const formatOf = ({ boots }: Image): string => (boots ? 'qcow2' : 'raw');

const othersMay = async (bit: number, path: string): Promise<boolean> => ((await stat(path)).mode & bit) !== 0;

async function othersCanEnter(folder: string): Promise<boolean> {
  return (await othersMay(S_IXOTH, folder)) && (folder === '/' || (await othersCanEnter(dirname(folder))));
}

/** A path by which another user can read a disk: its own, else a hard link, else a copy. */
async function readablePathTo(disk: string, spare: string): Promise<string> {
  if (await othersMay(S_IROTH, disk)) {
    if (await othersCanEnter(dirname(disk))) return disk;
    try {
      await link(disk, spare);
      return spare;
    } catch {
      // It is on another file system, or is another user's.
    }
  }
  await runProgram('cp', ['--reflink=auto', '--sparse=auto', disk, spare]);
  await chmod(spare, 0o444);
  return spare;
}

export async function layOutFiles(keeper: Keeper, parts: GuestParts, system: boolean): Promise<DomainFiles> {
  const folder = system ? outsideHome(keeper) : join(keeper.folder, 'files');
  await mkdir(folder, { mode: 0o700 });

  const share = async (name: string, image: Image): Promise<string> => {
    const disk = await realpath(join(image.folder, 'disk'));
    return system ? readablePathTo(disk, join(folder, name)) : disk;
  };
  // No setting keeps libvirt from relabelling a kernel, so it gets a copy.
  const copy = async (name: string): Promise<string> => {
    await copyFile(join(parts.kit.folder, name), join(folder, name), COPYFILE_FICLONE);
    return join(folder, name);
  };
  const shared = {
    root: await share('root', parts.root),
    tools: await share('tools', parts.kit),
    agent: await share('agent', parts.agent),
  };
  const boot = parts.root.boots ? undefined : { kernel: await copy('kernel'), initrd: await copy('initrd') };
  const overlay = join(folder, 'disk');
  await runProgram('qemu-img', ['create', '-q', '-f', 'qcow2', '-b', shared.root, '-F', formatOf(parts.root), overlay]);
  await chmod(overlay, 0o600);
  return { folder, overlay, boot, shared };
}

export async function removeFiles(keeper: Keeper): Promise<void> {
  await removeTree(join(keeper.folder, 'files'));
  // Anyone can make a folder of that name.
  const found = await lstat(outsideHome(keeper)).catch(() => undefined);
  if (found?.uid === process.geteuid?.()) await removeTree(outsideHome(keeper));
}
