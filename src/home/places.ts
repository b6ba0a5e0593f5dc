import { join, resolve } from 'node:path';
import envPaths from 'env-paths';

/** Where Rigyard keeps things on the host. */
export interface Places {
  home: string;
  cache: string;
}

export function findPlaces(env: NodeJS.ProcessEnv = process.env): Places {
  const usual = envPaths('rigyard', { suffix: '' });
  return { home: resolve(env.RIGYARD_HOME || usual.data), cache: resolve(env.RIGYARD_CACHE || usual.cache) };
}

const IN_HOME = {
  settings: 'settings.toml',
  server: 'server.json',
  lock: 'server.lock',
  log: 'server.log',
  secretKey: 'secret.key',
  hostId: 'host.id',
  clock: 'clock.json',
  hostPorts: 'host-ports.json',
  store: 'events.db',
  machines: 'machines',
  blobs: 'blobs',
  disks: 'disks',
  snapshots: 'snapshots',
  rescues: 'rescues',
  surfaces: 'surfaces',
  plugins: 'plugins.toml',
  pluginData: 'plugin-data',
};

export const nameInHome = (what: keyof typeof IN_HOME): string => IN_HOME[what];

export function inHome({ home }: Places, what: keyof typeof IN_HOME): string {
  return join(home, IN_HOME[what]);
}
