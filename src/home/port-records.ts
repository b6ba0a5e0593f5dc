import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { inHome, type Places } from './places.js';
import { writePrivateFile } from './private-file.js';

const sightings = z.array(z.object({ port: z.int(), seen_at: z.iso.datetime() }));
type Sightings = z.infer<typeof sightings>;

/** The ports of the host's own services. They are in the home and not in the store, since each host has its own. */
export function portRecordsOf(places: Places): { load(): Sightings; save(ports: Sightings): void } {
  const path = inHome(places, 'hostPorts');
  return {
    load() {
      try {
        return sightings.parse(JSON.parse(readFileSync(path, 'utf8')));
      } catch {
        return []; // It is missing or damaged, and the next save makes a new one.
      }
    },
    save(ports) {
      try {
        writePrivateFile(path, `${JSON.stringify(ports)}\n`);
      } catch {
        // A disk that is full or read-only is reported by the store.
      }
    },
  };
}
