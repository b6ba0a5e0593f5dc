import { z } from 'zod';
import type { ConfiguredSurface } from '../../plugin/surface.js';
import type { Backend, DeviceBackend } from '../host/machine.js';
import type { Rig } from './rig.js';

interface Provided {
  backend: Backend | DeviceBackend | undefined;
  surface: ConfiguredSurface | undefined;
}

/**
 * The rig's backend and surface. If a plugin that provided one is no longer loaded, it returns stand-ins that make the
 * rig fail. A machine that no backend can end any more ends at its deadline.
 */
export function withMissingPlugins(
  { spec }: Rig,
  { backend, surface }: Provided,
): { [Part in keyof Provided]: NonNullable<Provided[Part]> } {
  if (backend && surface) return { backend, surface };
  const lacking = surface ? `backend ${spec.backend}` : `surface ${spec.surface}`;
  const refuse = (): never => {
    throw new Error(`No plugin provides its ${lacking} any more.`);
  };
  const definition = {
    name: spec.surface,
    tool: { name: '', description: '' },
    limits: {},
    settings: z.object({}),
    actions: {},
    views: {},
  };
  return {
    surface: {
      definition,
      images: new Map(),
      memoryBytes: spec.memory_bytes,
      cpus: 1,
      idleMs: spec.idle_ms,
      lifetimeMs: 0,
    },
    backend: {
      name: spec.backend,
      enclosure: spec.enclosure,
      check: refuse,
      attach: refuse,
      adopt: refuse,
      list: async () => [],
      usage: async () => new Map(),
      destroy: async (id) => (await backend?.destroy(id)) ?? '',
    },
  };
}
