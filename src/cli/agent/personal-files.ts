import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join, posix } from 'node:path';
import type { PersonalFiles } from '../../plugin/coding-agent.js';
import { formatSize } from '../../protocol/units.js';
import { holdsSecret, isSecretFile, isSecretFolder } from '../../surfaces/shared/project/secrets.js';
import { withoutCredentials } from './settings-files.js';

const MAX_BYTES = 50 * 1024 * 1024;
const MAX_FILE_BYTES = 1024 * 1024;
const MAX_FILES = 10_000;
const NOT_COPIED = ['.git', 'node_modules', '.venv', '__pycache__', '.system'];

/** A file for the rig, by its path from the home folder. */
export interface HomeFile {
  path: string;
  bytes: Uint8Array;
  mode: number;
  mtime: Date;
}

export interface Personal {
  files: HomeFile[];
  /** Each is a path on the host, and why it stays there. */
  leftOut: string[];
}

/** Reads the person's own files for an agent. Links are followed, since many people keep these in a repository. */
export async function readPersonalFiles(declared: PersonalFiles, env: NodeJS.ProcessEnv): Promise<Personal> {
  const { folder, folderVariable = '', paths, settings = [], hostOnly = [] } = declared;
  const top = env[folderVariable]?.trim() || join(homedir(), folder);
  const found: Personal = { files: [], leftOut: [] };
  let size = 0;

  async function add(path: string, ancestors: readonly string[]): Promise<unknown> {
    const leaveOut = (why: string): number => found.leftOut.push(`${join(top, path)} ${why}`);
    const real = await realpath(join(top, path)).catch(() => undefined);
    if (real === undefined || ancestors.includes(real) || NOT_COPIED.includes(basename(path))) return;
    const stats = await stat(real);
    if (real.split('/').some(isSecretFolder)) return leaveOut('looks secret');
    if (stats.isDirectory()) {
      for (const name of (await readdir(real)).sort()) await add(posix.join(path, name), [...ancestors, real]);
      return;
    }
    if (!stats.isFile()) return;
    // A larger file is not searched for secrets.
    if (stats.size > MAX_FILE_BYTES) return leaveOut(`is over ${formatSize(MAX_FILE_BYTES)}`);
    if (size + stats.size > MAX_BYTES || found.files.length >= MAX_FILES)
      return leaveOut(`is past the limit of ${formatSize(MAX_BYTES)} and ${MAX_FILES} files`);
    let bytes = await readFile(real);
    if (settings.includes(path)) {
      try {
        bytes = Buffer.from(withoutCredentials(path, new TextDecoder().decode(bytes), hostOnly));
      } catch {
        return leaveOut('cannot be parsed');
      }
      if (holdsSecret(bytes.toString())) return leaveOut('looks secret');
    } else if (await isSecretFile(real, stats, false)) return leaveOut('looks secret');
    size += bytes.length;
    found.files.push({ path: posix.join(folder, path), bytes, mode: stats.mode & 0o777, mtime: stats.mtime });
  }

  for (const path of [...settings, ...paths]) await add(path, []);
  return found;
}
