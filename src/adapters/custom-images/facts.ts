import { posix } from 'node:path';
import { parseEnv } from 'node:util';
import type { RegistryNeeds } from '../../plugin/surface.js';
import type { Download } from './download.js';
import type { FileTree, TreeNode } from './file-tree.js';
import type { MergedLayers } from './layers.js';

const USUAL_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
/** What a surface asks for by its path lies no deeper than this below /usr/lib. */
const LIBRARY_PROGRAM = /^usr\/lib\/[^/]+\/[^/.]+$/;

/** What is kept from reading an image's layers, so that a rig opens without reading them again. */
export interface Facts extends Download {
  system: string | null;
  /** Debian, Ubuntu, or derived from them. */
  hasApt: boolean;
  /** Names on its `PATH`, and paths. */
  programs: string[];
  workdirIsEmpty: boolean;
}

const runs = (node: TreeNode | undefined): boolean => node?.type === 'file' && (node.mode & 0o111) !== 0;

function programsIn(tree: FileTree, path: string): string[] {
  const named = [...new Set(path.split(':'))].flatMap((folder) => {
    const node = tree.find(folder);
    return node?.type === 'directory'
      ? [...node.children.keys()].filter((name) => runs(tree.find(`${folder}/${name}`)))
      : [];
  });
  const placed = ['bin/sh', 'bin/bash'];
  for (const [name] of tree.entries()) if (LIBRARY_PROGRAM.test(name)) placed.push(name);
  return [...new Set(named), ...placed.filter((name) => runs(tree.find(name))).map((name) => `/${name}`)];
}

export function factsOf(download: Download, { tree, textOf }: MergedLayers): Facts {
  const release: NodeJS.Dict<string> = { ...parseEnv(textOf('/etc/os-release') || textOf('/usr/lib/os-release')) };
  const workdir = posix.resolve('/', download.workdir?.replaceAll('\0', '') ?? '');
  const held = tree.find(workdir);
  return {
    ...download,
    workdir: workdir === '/' ? null : workdir,
    workdirIsEmpty: !held || (held.type === 'directory' && held.children.size === 0),
    // It is shown outside a fence.
    system: /^[\w .,()/+-]{1,60}$/.exec(release.PRETTY_NAME ?? '')?.[0] ?? null,
    hasApt: /\b(debian|ubuntu)\b/.test(`${release.ID} ${release.ID_LIKE}`) && runs(tree.find('/usr/bin/apt-get')),
    programs: programsIn(tree, download.env.PATH ?? USUAL_PATH),
  };
}

export function lacking({ programs }: Facts, names: readonly string[]): string[] {
  return names.filter((name) => !programs.includes(name));
}

/** The packages that its apt should add. */
export function packagesFor(facts: Facts, { wanted }: RegistryNeeds): string[] {
  return facts.hasApt
    ? [...new Set(lacking(facts, Object.keys(wanted)).flatMap((name) => wanted[name] ?? []))].sort()
    : [];
}
