import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { inHome, type Places } from './places.js';

const serverFile = z.object({ url: z.string(), token: z.string(), pid: z.number(), on_demand: z.boolean() });

/** What `server.json` holds. An on-demand server was started by a command, and ends when nothing needs it. */
export type ServerFile = z.infer<typeof serverFile>;

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The home's server, if one is running. One that was killed leaves its file behind. */
export function readServerFile(places: Places): ServerFile | undefined {
  try {
    const found = serverFile.parse(JSON.parse(readFileSync(inHome(places, 'server'), 'utf8')));
    return isRunning(found.pid) ? found : undefined;
  } catch {
    return undefined; // The next server writes it.
  }
}
