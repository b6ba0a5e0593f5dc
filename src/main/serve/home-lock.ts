import { atHostSpeed } from '../../adapters/host/host-speed.js';
import { waitForLock } from '../../adapters/host/file-lock.js';
import { RigyardError } from '../../protocol/errors.js';
import { inHome, type Places } from '../../home/places.js';
import { readServerFile } from '../../home/server-file.js';

/** How long the home's last server may take to start, or to leave. */
const LOCK_WAIT_MS = { onDemand: 120_000, asked: 10_000 };

export class HomeInUse extends RigyardError {}

export function lockHome(places: Places, onDemand: boolean): Promise<Disposable> {
  const giveUpAt = Date.now() + atHostSpeed(LOCK_WAIT_MS[onDemand ? 'onDemand' : 'asked']);
  return waitForLock(inHome(places, 'lock'), () => {
    const other = readServerFile(places);
    const mayLeave = !other || (other.on_demand && !onDemand);
    if (mayLeave && Date.now() < giveUpAt) return;
    const who = other ? `The server at ${other.url} (pid ${other.pid})` : 'Another server';
    const why = other?.on_demand ? ' A command started it, and it ends once its rigs and callers have gone.' : '';
    throw new HomeInUse('unavailable', `${who} is using ${places.home}.${why} Stop it, or set RIGYARD_HOME.`);
  });
}
