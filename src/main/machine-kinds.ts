import { choose } from '../actors/core.js';
import type { MachineSpec } from '../actors/host/machine.js';
import type { Settings } from '../home/settings/settings.js';

/** A surface with one of its engines: what has an image and a template. */
interface MachineKind extends Omit<MachineSpec, 'deadline'> {
  surface: string;
  engine: string | null;
}

/** Those of the surfaces or engines of these names. With no name, all. */
export function machineKinds({ surfaces }: Settings, names: readonly string[] = []): MachineKind[] {
  const all = [...surfaces].flatMap(([surface, { images, memoryBytes, cpus }]) =>
    [...images].map(([engine, image]) => ({ surface, engine, image, memoryBytes, cpus })),
  );
  const choices = [...surfaces.keys(), ...all.flatMap(({ engine }) => engine ?? [])];
  const byName = new Map(
    choices.map((name) => [name, all.filter(({ surface, engine }) => [surface, engine].includes(name))]),
  );
  return names.length === 0
    ? all
    : [...new Set(names.flatMap((name) => choose(byName, 'surface', name.trim().toLowerCase())))];
}
