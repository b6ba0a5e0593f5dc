import { readFileSync } from 'node:fs';
import { packageFile } from '../adapters/host/package-files.js';

export const completionScript = (shell: string): string =>
  readFileSync(packageFile(`assets/completion/rigyard.${shell}`), 'utf8');
