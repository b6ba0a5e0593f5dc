import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { errnoOf } from '../../protocol/errors.js';
import type { Places } from '../places.js';
import { BUILT_INS } from './built-ins.js';

export const isPath = (use: string): boolean => /^(\.\.?|~)(\/|$)/.test(use) || isAbsolute(use);

export const pathOf = (use: string, base: string): string => resolve(base, use.replace(/^~(?=\/|$)/, homedir));

function fileOf(path: string): string {
  try {
    return createRequire(import.meta.url).resolve(path);
  } catch (error) {
    if (errnoOf(error) !== 'MODULE_NOT_FOUND') throw error;
    throw new Error(`${path} is neither a file, nor a folder whose package.json names one as "main".`, {
      cause: error,
    });
  }
}

/** The default export of what `plugins.toml` names. */
export async function importPlugin({ home }: Places, use: string): Promise<unknown> {
  const builtIn = BUILT_INS.get(use);
  if (builtIn) return (await builtIn()).default;
  if (/^rigyard(\/|$)/i.test(use)) throw new Error(`The built-in plugins are ${[...BUILT_INS.keys()].join(', ')}.`);
  await import('./register.js');
  if (isPath(use)) return (await import(pathToFileURL(fileOf(pathOf(use, home))).href)).default;
  const from = pathToFileURL(join(home, 'plugins.toml')).href;
  const loaded = await import(`rigyard-package:?${new URLSearchParams({ name: use, from }).toString()}`).catch(
    (error: unknown) => {
      if (errnoOf(error) !== 'ERR_MODULE_NOT_FOUND' || !String(error).includes(`'${use}'`)) throw error;
      throw new Error(
        `There is no such package. Install it with npm install --prefix "${home}", or start a path with ./`,
      );
    },
  );
  return loaded.default;
}
