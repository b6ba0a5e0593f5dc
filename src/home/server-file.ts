import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { inHome, type Places } from './places.js';

const serverFile = z.object({ url: z.string(), token: z.string(), pid: z.number(), on_demand: z.boolean() });

/** What `server.json` holds. An on-demand server was started by a command, and ends when nothing needs it. */
export type ServerFile = z.infer<typeof serverFile>;

/** The home's server, if one is running. One that was killed leaves its file behind. */
export function readServerFile(places: Places): ServerFile | undefined {
  try {
    const found = serverFile.parse(JSON.parse(readFileSync(inHome(places, 'server'), 'utf8')));
    // Signal 0 only checks that the process exists.
    process.kill(found.pid, 0);
    return found;
  } catch {
    return undefined; // The file is missing or damaged, or its server has ended. The next server writes it again.
  }
}
