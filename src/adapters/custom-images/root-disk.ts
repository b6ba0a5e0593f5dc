import { Readable } from 'node:stream';
import { pack } from 'tar-stream';
import { runProgram } from '../../plugin/programs.js';
import { programPath } from '../host/find-program.js';
import { packageFile } from '../host/package-files.js';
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
export async function writeRootDisk(layers: readonly string[], folders: readonly string[], out: string): Promise<void> {
  const { tree } = await mergeLayers(layers);
  makeBootable(tree, folders);
  const tar = pack();
  const env = { PATH: programPath(), FAKEROOTDONTTRYCHOWN: '1', LC_ALL: 'C.UTF-8' };
  const script = packageFile('assets/image/write-disk.sh');
  await Promise.all([
    runProgram('fakeroot', ['sh', script, out], { input: Readable.from(tar), env }),
    flatten(layers, tree, tar).catch((error: unknown) => {
      tar.destroy();
      throw error;
    }),
  ]);
}
