// Node's module hooks for plugins. They run on a thread of their own.
import { readFile } from 'node:fs/promises';
import type { LoadHook, ResolveHook } from 'node:module';
import { fileURLToPath } from 'node:url';

const isTypeScript = (url: string): boolean => /^file:[^?#]*\.m?ts$/.test(url);

export const resolve: ResolveHook = async (specifier, context, next) => {
  // There is one Rigyard in the process, whichever a plugin has installed beside itself.
  if (/^rigyard(\/|$)/.test(specifier)) return next(specifier, { ...context, parentURL: import.meta.url });
  if (specifier.startsWith('rigyard-package:')) {
    const { name = '', from } = Object.fromEntries(new URL(specifier).searchParams);
    const beside = (parentURL?: string): ReturnType<ResolveHook> => next(name, { ...context, parentURL });
    return Promise.resolve(beside(from)).catch(() => beside(import.meta.url));
  }
  if (!isTypeScript(context.parentURL ?? '') || !/^\.\.?\/.*\.m?js$/.test(specifier)) return next(specifier, context);
  return Promise.resolve(next(specifier.replace(/js$/, 'ts'), context)).catch(() => next(specifier, context));
};

export const load: LoadHook = async (url, context, next) => {
  if (!isTypeScript(url)) return next(url, context);
  const sourcefile = fileURLToPath(url);
  const options = { loader: 'ts', format: 'esm', target: `node${process.versions.node}`, sourcemap: 'inline' } as const;
  const { code } = await (await import('esbuild')).transform(await readFile(sourcefile), { ...options, sourcefile });
  return { format: 'module', source: code, shortCircuit: true };
};
