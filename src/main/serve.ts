import { mkdirSync, rmSync } from 'node:fs';
import { destination, type LoggerOptions, pino } from 'pino';
import { z } from 'zod';
import { waitForLock } from '../adapters/host/file-lock.js';
import { parseInput, RigyardError } from '../protocol/errors.js';
import { inHome, type Places } from './places.js';
import { startServer } from './server.js';
import { readServerFile } from './server-file.js';
import { loadSettings } from './settings.js';
import { portNumber } from './settings-schema.js';
import { stopSignal } from './stop-signal.js';
import { LoggedWarnings } from './warnings.js';

/** How long the home's last server may take to start, or to leave. */
const LOCK_WAIT_MS = { onDemand: 120_000, asked: 10_000 };

export interface ServeOptions {
  host?: string;
  port?: string;
  rebuild?: boolean;
  onDemand?: boolean;
  warn(message: string): void;
  ready(url: string): void;
}

export class HomeInUse extends RigyardError {}

function lockHome(places: Places, onDemand: boolean): Promise<Disposable> {
  const giveUpAt = Date.now() + LOCK_WAIT_MS[onDemand ? 'onDemand' : 'asked'];
  return waitForLock(inHome(places, 'lock'), () => {
    const other = readServerFile(places);
    const mayLeave = !other || (other.on_demand && !onDemand);
    if (mayLeave && Date.now() < giveUpAt) return;
    const who = other ? `The server at ${other.url} (pid ${other.pid})` : 'Another server';
    const why = other?.on_demand ? ' A command started it, and it ends once its rigs and callers have gone.' : '';
    throw new HomeInUse('unavailable', `${who} is using ${places.home}.${why} Stop it, or set RIGYARD_HOME.`);
  });
}

/** Runs a server until a signal stops it or, if it is on demand, until nothing needs it. */
export async function serve(places: Places, options: ServeOptions): Promise<void> {
  const { onDemand = false, rebuild } = options;
  const settings = loadSettings(places);
  for (const warning of settings.warnings) options.warn(warning);
  const given = parseInput(z.object({ port: portNumber.optional() }), options);
  // No one asked for a server, so it is out of the network's reach.
  const address = onDemand
    ? { host: '127.0.0.1', port: 0 }
    : { host: options.host ?? settings.server.host, port: given.port ?? settings.server.port };

  mkdirSync(places.home, { recursive: true, mode: 0o700 });
  using _lock = await lockHome(places, onDemand);
  rmSync(inHome(places, 'server'), { force: true });
  const logged = new LoggedWarnings();
  const hooks: LoggerOptions['hooks'] = {
    logMethod(parts, write) {
      logged.add(parts.find((part) => typeof part === 'string') ?? 'A fault was logged');
      write.apply(this, parts);
    },
  };
  const log = pino({ level: 'warn', hooks }, destination({ dest: 2, sync: true }));
  // The machines would outlive a crash, but every running action would be lost.
  process.on('unhandledRejection', (err) => log.error({ err }, 'A failure went unhandled'));

  const stopped = stopSignal();
  const server = await startServer({ places, settings, log, logged, ...address, onDemand, rebuild });
  options.ready(server.url);
  await Promise.race(onDemand ? [stopped, server.unneeded()] : [stopped]);
  await server.stop();
}
