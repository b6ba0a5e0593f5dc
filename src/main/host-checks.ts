import type { Availability } from '../actors/ports.js';
import { backendsOf, imagesOf } from './machinery.js';
import { inHome, type Places } from './places.js';
import type { Settings } from './settings.js';

export type Finding = Availability & { surface: string; backend: string; default: boolean };

/** For each surface and backend: whether a rig could open, or what is missing. */
export async function checkHost(places: Places, settings: Settings): Promise<Finding[]> {
  const images = imagesOf(places, settings);
  const findings: Finding[] = [];
  for (const backend of backendsOf(images, settings, inHome(places, 'machines')).values()) {
    const machine = await backend.check();
    for (const [surface, { image: recipe }] of settings.surfaces) {
      const image = await images.check(recipe);
      const missing = [machine, image].find((status) => !status.available);
      const status = missing ?? { available: true, detail: `${machine.detail}; ${image.detail}` };
      findings.push({ surface, backend: backend.name, default: backend.name === settings.rigs.backend, ...status });
    }
  }
  return findings;
}
