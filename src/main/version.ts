import { readFileSync } from 'node:fs';
import { packageFile } from '../adapters/host/package-files.js';

export const VERSION: string = JSON.parse(readFileSync(packageFile('package.json'), 'utf8')).version;
