// Rewrites the parts of the manual that derive from the code.
import { readFileSync, writeFileSync } from 'node:fs';
import { packageFile } from '../../src/adapters/host/package-files.js';
import { PAGES, withGeneratedSections } from './sections.js';

for (const path of PAGES.map(packageFile)) writeFileSync(path, withGeneratedSections(readFileSync(path, 'utf8')));
