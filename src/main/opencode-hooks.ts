import { readFileSync } from 'node:fs';
import { packageFile } from '../adapters/host/package-files.js';

export const opencodeHooks = (): string => readFileSync(packageFile('assets/agents/opencode-hooks.js'), 'utf8');
