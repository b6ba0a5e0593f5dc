// The process of an on-demand server. It tells the command that started it how the start went.
import { messageOf } from '../protocol/errors.js';
import type { StartReport } from './connection.js';
import { findPlaces } from '../home/places.js';
import { HomeInUse } from './serve/home-lock.js';
import { serve } from './serve/parent.js';

const warnings: string[] = [];

function report(message: StartReport): Promise<unknown> {
  // The command may have gone already.
  return new Promise((resolve) => (process.connected ? process.send?.(message, resolve) : resolve(undefined)));
}

try {
  await serve(findPlaces(), {
    onDemand: true,
    warn: (warning) => warnings.push(warning),
    ready: () => void report({ warnings }),
  });
  process.exit(0);
} catch (error) {
  if (!process.connected) console.error(error);
  await report({ warnings, error: messageOf(error), homeInUse: error instanceof HomeInUse });
  process.exit(1);
}
