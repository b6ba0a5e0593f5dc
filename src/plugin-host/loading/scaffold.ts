import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { packageFile } from '../../adapters/host/package-files.js';
import { invalid, parseInput } from '../../protocol/errors.js';
import { word } from './shapes.js';

/** Makes a plugin in a new folder, whose name it takes. Rigyard is linked into it, so its test runs with nothing installed. */
export async function scaffold(typed: string): Promise<{ name: string; folder: string }> {
  const folder = resolve(typed.trim());
  const name = parseInput(
    word,
    basename(folder)
      .toLowerCase()
      .replaceAll(/[\s_]+/g, '-'),
    ['name'],
  );
  if (existsSync(folder) && (await readdir(folder)).length > 0)
    throw invalid(`${folder} is there already, and is not empty.`);
  const templates = packageFile('assets/new-plugin');
  const rigyard = resolve(packageFile(''));
  const words: Record<string, string> = {
    NAME: name,
    ACTION: name.replaceAll('-', '_'),
    RIGYARD: JSON.stringify(`file:${rigyard}`),
  };
  await mkdir(join(folder, 'node_modules'), { recursive: true });
  await symlink(rigyard, join(folder, 'node_modules/rigyard'));
  for (const file of await readdir(templates)) {
    const text = (await readFile(join(templates, file), 'utf8')).replaceAll(
      /@([A-Z]+)@/g,
      (all, key: string) => words[key] ?? all,
    );
    await writeFile(join(folder, file.replace(/\.in$/, '').replace(/^gitignore$/, '.gitignore')), text);
  }
  return { name, folder };
}
