// Rewrites the parts of docs/ that derive from the code.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '../../src/adapters/host/package-files.js';
import { withGeneratedSections } from './sections.js';

const folder = packageFile('docs');
for (const name of readdirSync(folder).filter((each) => each.endsWith('.md'))) {
  writeFileSync(join(folder, name), withGeneratedSections(readFileSync(join(folder, name), 'utf8')));
}
