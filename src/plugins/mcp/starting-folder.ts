import { realpathSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { dirname, sep } from 'node:path';

/** A folder that holds all of someone's files is no project. */
export function isProjectFolder(folder: string, homes: readonly string[]): boolean {
  const holdsHome = homes.some((home) => (home + sep).startsWith(folder.endsWith(sep) ? folder : folder + sep));
  const parents = ['/home', '/Users'];
  return !holdsHome && !['/', '/root', ...parents].includes(folder) && !parents.includes(dirname(folder));
}

export function startingFolder(): string | undefined {
  const homes = [homedir, () => userInfo().homedir].flatMap((home) => {
    try {
      return [realpathSync(home())];
    } catch {
      return []; // This user has none.
    }
  });
  const folder = process.cwd();
  return isProjectFolder(folder, homes) ? folder : undefined;
}
