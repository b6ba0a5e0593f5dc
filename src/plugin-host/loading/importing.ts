import { Console } from 'node:console';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import { errnoOf } from '../../protocol/errors.js';
import type { Places } from '../../home/places.js';
import { BUILT_INS } from './built-ins.js';

const LOAD_MS = 30_000;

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
  const late = new Error('It took more than 30s to load. Work that waits belongs in start.');
  using timeout = new AbortScope();
  // Without a timer that holds it, a process that waits on nothing else would end in silence.
  const timer = setTimeout(() => timeout.abort(late), LOAD_MS);
  return await unlessAborted(importOwn(home, use), timeout.signal).finally(() => clearTimeout(timer));
}

async function importOwn(home: string, use: string): Promise<unknown> {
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

/** While plugins load, none can end the process, or log into a stdout that holds JSON or MCP. */
export function guardProcess(): Disposable {
  const console = globalThis.console;
  const exit = process.exit.bind(process);
  globalThis.console = new Console(process.stderr);
  process.exit = (status) => {
    throw new Error(`It called process.exit(${status ?? ''}).`);
  };
  return {
    [Symbol.dispose]() {
      globalThis.console = console;
      process.exit = exit;
    },
  };
}
