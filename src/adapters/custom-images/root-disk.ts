import { Readable } from 'node:stream';
import { pack } from 'tar-stream';
import type { ReportStage } from '../../actors/host/machine.js';
import type { Builder } from '../images/builder.js';
import { type FileTree, newFolder } from './file-tree.js';
import { flatten, mergeLayers } from './layers.js';

/** The host mounts on these, so none may be a link, and none keeps what it held. */
const MOUNT_POINTS = ['.rigyard', '.rigyard/rt', '.rigyard/agent', 'dev', 'proc', 'sys'];
/** The agent writes these. */
const GIVEN = ['etc/hostname', 'etc/hosts', 'etc/resolv.conf', 'etc/machine-id'];

function makeBootable(tree: FileTree, folders: readonly string[]): void {
  for (const path of [...MOUNT_POINTS, ...GIVEN]) tree.put(path, undefined);
  for (const path of ['tmp', 'var/tmp']) if (!tree.find(path)) tree.put(path, newFolder(0o1777));
  for (const path of [...MOUNT_POINTS, 'root', 'run', ...folders]) tree.folder(path);
}

/** Writes the ext4 file `disk`, with these layers and folders in it. */
export async function writeRootDisk(
  builder: Builder,
  layers: readonly string[],
  folders: readonly string[],
  out: string,
  report: ReportStage,
): Promise<void> {
  const { tree } = await mergeLayers(layers);
  makeBootable(tree, folders);
  const tar = pack();
  // If either side fails, the other must not wait for it.
  await Promise.all([builder.writeDisk(Readable.from(tar), out, report), flatten(layers, tree, tar)]).finally(() =>
    tar.destroy(),
  );
}
