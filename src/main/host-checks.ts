import type { Availability, Backend } from '../actors/ports.js';
import type { Images } from '../adapters/images/images.js';
import type { Offer } from '../protocol/admin.js';
import { machineKinds } from './machine-kinds.js';
import { backendsOf, imagesOf } from './machinery.js';
import { inHome, type Places } from './places.js';
import type { Settings } from './settings.js';

export type Finding = Availability & Offer;

const OFF: Availability = {
  available: false,
  detail: 'It is off.',
  fix: 'Add it to [rigs] allowed_backends, and restart the server.',
};
const NO_IMAGE: Availability = { available: true, detail: 'it needs no image' };

/** For each surface and backend: whether a rig could open, or what is missing. */
export function checkHost(places: Places, settings: Settings): Promise<Finding[]> {
  const images = imagesOf(places, settings);
  return findingsOf(settings, images, backendsOf(images, settings, inHome(places, 'machines')));
}

export async function findingsOf(
  settings: Settings,
  images: Images,
  backends: ReadonlyMap<string, Backend>,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const backend of backends.values()) {
    const machine = settings.rigs.allowed_backends.some((name) => name === backend.name) ? await backend.check() : OFF;
    for (const { surface, engine, image: recipe } of machineKinds(settings)) {
      if (backend.enclosure === 'none' && !settings.surfaces.get(surface)?.definition.repositoriesOf) continue;
      const image = backend.enclosure === 'none' ? NO_IMAGE : await images.check(recipe);
      const missing = [machine, image].find((status) => !status.available);
      const status = missing ?? { available: true, detail: `${machine.detail}; ${image.detail}` };
      findings.push({
        surface,
        engine,
        backend: backend.name,
        enclosure: backend.enclosure,
        default: backend.name === settings.rigs.backend,
        ...status,
      });
    }
  }
  return findings;
}
