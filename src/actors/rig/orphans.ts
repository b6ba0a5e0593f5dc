import { z } from 'zod';
import type { ConfiguredSurface } from '../../plugin/surface.js';
import type { Backend, DeviceBackend } from '../host/machine.js';
import type { Rig } from './rig.js';

interface Provided {
  backend: Backend | DeviceBackend | undefined;
  surface: ConfiguredSurface | undefined;
}

/**
 * What a rig runs on. If the plugin that it came from is no longer loaded, it gets just enough to fail. A machine that
 * nothing can end any more ends at its deadline.
 */
export function orOrphaned(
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
