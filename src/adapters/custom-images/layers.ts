import { createReadStream } from 'node:fs';
import { posix } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline as piped } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract, type Extract, type Header, type Pack } from 'tar-stream';
import { invalid, messageOf, RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { formatSize } from '../../protocol/units.js';
import { type FileNode, FileTree, newFolder, type Owned, type TreeNode } from './file-tree.js';
import { unzstd } from './zstd.js';

type Entry = Extract extends AsyncIterable<infer Each> ? Each : never;

const GZIP = '1f8b';
const ZSTD = '28b52ffd';
const WHITEOUT = '.wh.';
const OPAQUE = '.wh..wh..opq';
/** Only these files are read, since they say what an image is. */
const RELEASE = { name: /(^|\/)os-release$/, bytes: 8192, files: 1000 };
const MAX_PATH = 3500;
const MAX_NAME_BYTES = 255;

/** Registries' media types are often wrong about this. */
async function unpacked(file: string): Promise<Readable> {
  const magic = (await buffer(createReadStream(file, { end: 3 }))).toString('hex');
  if (magic === ZSTD) return Readable.from(unzstd(file));
  const bytes = createReadStream(file, { highWaterMark: 1024 ** 2 });
  return magic.startsWith(GZIP) ? pipeline(bytes, createGunzip({ chunkSize: 1024 ** 2 }), () => {}) : bytes;
}

/** An entry that its reader leaves unread is skipped. */
async function* entriesOf(layers: readonly string[]): AsyncGenerator<{ entry: Entry; layer: number; at: string }> {
  for (const [layer, file] of layers.entries()) {
    let index = 0;
    // Its error comes out of the loop.
    const entries = pipeline(await unpacked(file), extract(), () => {});
    try {
      for await (const entry of entries) {
        yield { entry, layer, at: `${layer}/${index++}` };
        entry.resume();
      }
    } catch (error) {
      throw error instanceof RigyardError ? error : invalid(`Its layer ${layer + 1} is damaged: ${messageOf(error)}`);
    }
  }
}

/** Devices and pipes give none. */
function nodeOf(tree: FileTree, header: Header, at: string): TreeNode | undefined {
  const { type, mode, uid, gid, mtime, size, linkname } = header;
  const owned: Owned = { mode: mode & 0o7777, uid, gid, mtime };
  if (type === 'directory') return { ...newFolder(), ...owned };
  if (type === 'file' || type === 'contiguous-file') return { ...owned, type: 'file', at, size };
  if (type === 'symlink' && linkname) return { ...owned, type, target: linkname };
  const linked = type === 'link' ? tree.find(linkname ?? '', true) : undefined;
  return linked?.type === 'directory' ? undefined : linked;
}

function checkPaths({ name, linkname }: Header): void {
  const isOdd = (path: string): boolean => path.length > MAX_PATH || path.includes('\0');
  if (isOdd(name) || isOdd(linkname ?? '') || name.split('/').some((part) => Buffer.byteLength(part) > MAX_NAME_BYTES))
    throw invalid('It has a path that is too long for a file system, or that holds a NUL character.');
}

export interface MergedLayers {
  tree: FileTree;
  textOf: (path: string) => string;
}

/** Lays the layers over each other, without writing anything. */
export async function mergeLayers(layers: readonly string[]): Promise<MergedLayers> {
  const tree = new FileTree();
  const texts = new Map<TreeNode | undefined, Buffer>();
  const total = { files: 0, bytes: 0 };
  for await (const { entry, layer, at } of entriesOf(layers)) {
    const { name: path, size } = entry.header;
    if (++total.files > LIMITS.imageFiles || (total.bytes += size) > LIMITS.imageBytes) {
      const limits = `${formatSize(LIMITS.imageBytes)} or ${LIMITS.imageFiles} files`;
      throw new RigyardError('too_large', `Unpacked, it has more than ${limits}.`);
    }
    checkPaths(entry.header);
    tree.layer = layer;
    const name = posix.basename(path);
    if (name.startsWith(WHITEOUT)) {
      const folder = tree.find(posix.dirname(path));
      if (folder?.type === 'directory')
        tree.whiteOut(folder, name === OPAQUE ? undefined : name.slice(WHITEOUT.length));
      continue;
    }
    const node = nodeOf(tree, entry.header, at);
    tree.put(path, node);
    if (size > 0 && size < RELEASE.bytes && RELEASE.name.test(path) && texts.size < RELEASE.files)
      texts.set(node, await buffer(entry));
  }
  return { tree, textOf: (path) => String(texts.get(tree.find(path)) ?? '') };
}

/** Writes the tree as one tar: folders, files, and links last. It holds no device, no `..` and no name twice. */
export async function flatten(layers: readonly string[], tree: FileTree, tar: Pack): Promise<void> {
  const add = (name: string, { mode, uid, gid, mtime }: Owned, more: Partial<Header>, content?: Entry): Promise<void> =>
    new Promise((resolve, reject) => {
      const header = { name: `./${name}`, mode, uid, gid, mtime, ...more };
      const sink = tar.entry(header, (error) => (error ? reject(error) : resolve()));
      if (content) piped(content, sink).catch(reject);
    });

  const files = new Map<string, { node: FileNode; names: string[] }>();
  for (const [name, node] of tree.entries()) {
    if (node.type === 'directory') await add(name, node, { type: node.type });
    else if (node.type === 'file' && !files.get(node.at)?.names.push(name)) files.set(node.at, { node, names: [name] });
  }
  for await (const { entry, at } of entriesOf(layers)) {
    const { node, names: [first = '', ...others] = [] } = files.get(at) ?? {};
    if (!node) continue;
    await add(first, node, { type: 'file', size: node.size }, entry);
    for (const name of others) await add(name, node, { type: 'link', linkname: `./${first}` });
  }
  for (const [name, node] of tree.entries())
    if (node.type === 'symlink') await add(name, node, { type: node.type, linkname: node.target });
  tar.finalize();
}
