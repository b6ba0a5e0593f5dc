import type { Rig } from '../../src/client/index.js';
import { bytesIn } from '../parts/downloads.js';
import { toast } from '../parts/toasts.js';

export const DROP_HINT = 'Drop to save in the rig, and type the path';

export async function saveFiles(rig: Rig, files: readonly File[], pasted = false): Promise<void> {
  for (const file of files) {
    const { path } = await rig.stream({ action: 'pty_drop', name: file.name, pasted }, { input: bytesIn(file) });
    toast(`Saved as ${path}, and typed that path.`);
  }
}
