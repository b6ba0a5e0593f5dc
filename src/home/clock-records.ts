import { readFileSync } from 'node:fs';
import { type ClockRecords, clockRecord } from '../actors/host/expiry.js';
import { inHome, type Places } from './places.js';
import { writePrivateFile } from './private-file.js';

/** In the home and not in the store, since each host has a clock of its own. */
export function clockRecordsOf(places: Places): ClockRecords {
  const path = inHome(places, 'clock');
  return {
    load() {
      try {
        return clockRecord.parse(JSON.parse(readFileSync(path, 'utf8')));
      } catch {
        return undefined; // It is missing or damaged, and the next save makes a new one.
      }
    },
    save(record) {
      try {
        writePrivateFile(path, `${JSON.stringify(record)}\n`);
      } catch {
        // A disk that is full or read-only is reported by the store.
      }
    },
  };
}
