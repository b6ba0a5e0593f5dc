import { invalid } from '../../protocol/errors.js';

const MAX_LINKS = 40;
const MAX_DEPTH = 255;

export interface Owned {
  mode: number;
  uid: number;
  gid: number;
  mtime: Date;
}

/** Several names may share one, as hard links. `at` is its layer and its place there. */
export type FileNode = Owned & { type: 'file'; at: string; size: number };
export type LinkNode = Owned & { type: 'symlink'; target: string };
export type FolderNode = Owned & { type: 'directory'; children: Map<string, Child> };
export type TreeNode = FileNode | LinkNode | FolderNode;

interface Child {
  node: TreeNode;
  /** The last layer to have put it there, or anything below it. */
  layer: number;
}

export const newFolder = (mode = 0o755): FolderNode => ({
  type: 'directory',
  children: new Map(),
  mode,
  uid: 0,
  gid: 0,
  mtime: new Date(0),
});
const partsOf = (path: string): string[] => path.split('/').filter((part) => part !== '' && part !== '.');

/**
 * An image's files, by name only. Layers are laid over each other here, where `..` and links end at the image's own root,
 * so that what is later written out has no path that leads through a link.
 */
export class FileTree {
  readonly root = newFolder();
  layer = 0;

  /** What a path leads to. A link at its end is followed, unless `exact`. */
  find(path: string, exact = false): TreeNode | undefined {
    const parts = partsOf(path);
    if (!exact) return this.walk(parts, false);
    const name = parts.pop() ?? '';
    const folder = this.walk(parts, false);
    return folder?.type === 'directory' ? folder.children.get(name)?.node : undefined;
  }

  /** Makes whatever is missing on the way, in place of any file. */
  folder(path: string): FolderNode {
    return this.walk(partsOf(path), true) as FolderNode;
  }

  /** A folder that is there keeps what it holds. With no node, the name is removed. */
  put(path: string, node: TreeNode | undefined): void {
    const parts = partsOf(path);
    const name = parts.pop();
    if (name === undefined || name === '..') return;
    const { children } = this.folder(parts.join('/'));
    const old = children.get(name)?.node;
    if (node?.type === 'directory' && old?.type === 'directory') node.children = old.children;
    if (node) children.set(name, { node, layer: this.layer });
    else children.delete(name);
  }

  /** Removes what lower layers have put in a folder: under one name, or all of it. */
  whiteOut(folder: FolderNode, only?: string): void {
    for (const name of only === undefined ? folder.children.keys() : [only]) {
      const child = folder.children.get(name);
      if (child?.layer !== this.layer) folder.children.delete(name);
      else if (child.node.type === 'directory') this.whiteOut(child.node);
    }
  }

  /** Each folder comes before what it holds. */
  *entries(folder = this.root, above = ''): Generator<[string, TreeNode]> {
    for (const [name, { node }] of folder.children) {
      yield [above + name, node];
      if (node.type === 'directory') yield* this.entries(node, `${above}${name}/`);
    }
  }

  private walk(parts: string[], make: boolean): TreeNode | undefined {
    const trail = [this.root];
    const left = parts.toReversed();
    for (let name = left.pop(), links = 0; name !== undefined; name = left.pop()) {
      if (trail.length > MAX_DEPTH) throw invalid(`It has folders more than ${MAX_DEPTH} deep.`);
      if (name === '..') {
        if (trail.length > 1) trail.pop();
        continue;
      }
      const { children } = trail.at(-1) ?? this.root;
      const node = children.get(name)?.node;
      if (node?.type === 'symlink' && ++links <= MAX_LINKS) {
        if (node.target.startsWith('/')) trail.length = 1;
        left.push(...partsOf(node.target).toReversed());
        continue;
      }
      if (!make && node?.type !== 'directory') return left.length === 0 && node?.type === 'file' ? node : undefined;
      const folder = node?.type === 'directory' ? node : newFolder();
      if (make) children.set(name, { node: folder, layer: this.layer });
      trail.push(folder);
    }
    return trail.at(-1);
  }
}
