import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { hostname } from 'node:os';
import { newId } from '../actors/host/ids.js';
import type { HostCard } from '../actors/cluster/roster.js';
import { inHome, type Places } from './places.js';
import { writePrivateFile } from './private-file.js';
import type { Settings } from './settings/settings.js';
import { VERSION } from '../main/version.js';

/** A home is one host, whatever its name or address, since it is the home that holds the machines. */
export function hostIdOf(places: Places): string {
  const path = inHome(places, 'hostId');
  if (!existsSync(path)) writePrivateFile(path, `${newId('host')}\n`);
  return readFileSync(path, 'utf8').trim();
}

function peerAddressOf({ peer_address }: Settings['server'], listener: { host: string; url: string }): string {
  const own = new URL(listener.url.replace(/^http/, 'tcp'));
  const isEverywhere = ['0.0.0.0', '::'].includes(listener.host);
  const { hostname: name, port } = new URL(`tcp://${peer_address ?? (isEverywhere ? hostname() : own.hostname)}`);
  return `${name}:${port || own.port}`;
}

export function cardOf(
  places: Places,
  { server, rigs, surfaces }: Settings,
  {
    listener,
    onDemand,
    sharesBlobs,
  }: { listener: { host: string; url: string }; onDemand: boolean; sharesBlobs: boolean },
): HostCard {
  return {
    name: server.name ?? hostname(),
    address: peerAddressOf(server, listener),
    machine: hostname(),
    home: realpathSync(places.home),
    version: VERSION,
    memoryBudgetBytes: rigs.memory_budget,
    surfaces: [...surfaces.keys()],
    backends: [...rigs.allowed_backends],
    sharesBlobs,
    onDemand,
  };
}
