// Rewrites the parts of the manual that derive from the code, and the tools that an unbuilt checkout lists.
import { readFileSync, writeFileSync } from 'node:fs';
import { packageFile } from '../../src/adapters/host/package-files.js';
import { PAGES, withGeneratedSections } from './sections.js';
import { STANDBY_CATALOGUE, standbyCatalogue } from './standby-catalogue.js';

for (const path of PAGES.map(packageFile)) writeFileSync(path, withGeneratedSections(readFileSync(path, 'utf8')));
writeFileSync(packageFile(STANDBY_CATALOGUE), await standbyCatalogue());
