import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const LIST = /(?<=\bTOOL_PACKAGES = )\[[^\]]*\]/;

/**
 * Gives an installed package's terminal only these Debian packages, for a host that builds its image under emulation.
 * With RIGYARD_TEST_EVERYTHING, the list stays whole.
 */
export function shrinkImage(installed: string, packages: string[]) {
  if (process.env.RIGYARD_TEST_EVERYTHING === '1') return;
  const dist = join(installed, 'dist');
  const having = readdirSync(dist, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.js'))
    .map((name) => ({ path: join(dist, name), code: readFileSync(join(dist, name), 'utf8') }))
    .filter(({ code }) => LIST.test(code));
  if (having.length !== 2) throw new Error("TOOL_PACKAGES should be in its own module, and in the worker's bundle.");
  for (const { path, code } of having) writeFileSync(path, code.replace(LIST, JSON.stringify(packages)));
}
