import { fork } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { packageFile } from '../adapters/host/package-files.js';
import { Rigyard } from '../client/rigyard.js';
import { openSocket, type SocketOptions } from '../client/node-transport.js';
import type { Connection } from '../plugin/commands.js';
import { errnoOf, NoAnswer, RigyardError } from '../protocol/errors.js';
import { findPlaces, inHome, type Places } from '../home/places.js';
import { readServerFile } from '../home/server-file.js';
import { requireWritableHome } from '../home/writable-home.js';

const ATTEMPTS = 4;

export interface StartReport {
  warnings: string[];
  error?: string;
  homeInUse?: boolean;
}

function startInBackground(places: Places): Promise<StartReport> {
  requireWritableHome(places);
  const log = openSync(inHome(places, 'log'), 'a', 0o600);
  const child = fork(packageFile('dist/main/background-server.js'), {
    cwd: '/',
    detached: true,
    execArgv: [],
    env: { ...process.env, RIGYARD_HOME: places.home, RIGYARD_CACHE: places.cache },
    stdio: ['ignore', log, log, 'ipc'],
  });
  closeSync(log);
  return new Promise<StartReport>((resolve, reject) => {
    const error = `The server ended as it started. See ${inHome(places, 'log')}.`;
    child.once('message', resolve).once('error', reject);
    child.once('disconnect', () => resolve({ warnings: [], error }));
  }).finally(() => {
    if (child.connected) child.disconnect();
    child.unref();
  });
}

/** Whether the server copies this host's folders itself: it is this home's, and the caller is its owner. */
export async function readsFoldersItself(yard: Rigyard): Promise<boolean> {
  return `${readServerFile(findPlaces())?.url}/` === yard.url && (await yard.me()).role === 'owner';
}

type Held = Connection & { url: string; token: string };

async function hold(url: string, token: string, options: SocketOptions): Promise<Held> {
  const yard = new Rigyard({ url, token });
  const socket = await openSocket(new URL('v1/events', yard.url), token, options);
  const reloaded = new Promise<void>((resolve) =>
    socket.once('close', (_code, reason) => String(reason) === 'reloading' && resolve()),
  );
  socket.resume();
  return {
    url,
    token,
    yard,
    reloaded,
    isOpen: () => socket.readyState === socket.OPEN,
    readsFolders: () => readsFoldersItself(yard),
    [Symbol.dispose]: () => socket.terminate(),
  };
}

/** Finds the server of `RIGYARD_URL`, or else the home's, which it starts if none is running. */
export async function connect(warn: (message: string) => void, options: SocketOptions = {}): Promise<Held> {
  const url = process.env.RIGYARD_URL?.trim();
  const token = process.env.RIGYARD_TOKEN?.trim();
  const places = findPlaces();
  if (url) {
    // The owner's token goes only to the server that wrote it.
    const own = readServerFile(places);
    const known = token || (own?.url === url.replace(/\/$/, '') ? own.token : undefined);
    if (!known) throw new RigyardError('unauthenticated', 'RIGYARD_URL is set, so set RIGYARD_TOKEN too.');
    return hold(url, known, options);
  }

  let failure: unknown;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const found = readServerFile(places);
    try {
      if (found) return await hold(found.url, token || found.token, options);
    } catch (error) {
      // Unless it refused us, the server was just leaving.
      if (!(error instanceof NoAnswer || errnoOf(error) === 'reloading')) throw error;
      failure = error;
    }
    const { warnings, error, homeInUse } = await startInBackground(places);
    for (const warning of warnings) warn(warning);
    if (error) failure = new RigyardError('unavailable', error);
    if (error && !homeInUse) break;
  }
  throw failure ?? new RigyardError('unavailable', `The server keeps ending. See ${inHome(places, 'log')}.`);
}
