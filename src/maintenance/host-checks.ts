import type { Availability, Backend, DeviceBackend } from '../actors/host/machine.js';
import type { Images } from '../adapters/images/images.js';
import type { Offer } from '../protocol/admin.js';
import { formatSize } from '../protocol/units.js';
import { machineKinds } from '../main/machine-kinds.js';
import { backendsOf, devicesOf, imagesOf } from '../main/backends.js';
import type { Places } from '../home/places.js';
import type { Settings } from '../home/settings/settings.js';

type Finding = Availability & Offer;

const OFF: Availability = {
  available: false,
  detail: 'It is off.',
  fix: 'Add it to [rigs] allowed_backends, and run `rigyard reload`.',
};
const NO_IMAGE: Availability = { available: true, detail: 'it needs no image' };

function overBudget({ rigs }: Settings, surface: string, memoryBytes: number): Availability | undefined {
  if (memoryBytes <= rigs.memory_budget) return undefined;
  const [needed, budget] = [memoryBytes, rigs.memory_budget].map(formatSize);
  return {
    available: false,
    detail: `It takes ${needed} of memory, and the budget for all rigs is ${budget}.`,
    fix: `Raise [rigs] memory_budget or lower [${surface}] memory in settings.toml, and run \`rigyard reload\`.`,
  };
}

/** For each surface and backend: whether a rig could open, or what is missing. */
export function checkHost(places: Places, settings: Settings): Promise<Finding[]> {
  const images = imagesOf(places, settings);
  return findingsOf(settings, images, backendsOf(images, places, settings), devicesOf(places, settings));
}

export async function findingsOf(
  settings: Settings,
  images: Images,
  backends: ReadonlyMap<string, Backend>,
  devices: ReadonlyMap<string, DeviceBackend>,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  const isOn = (name: string): boolean => settings.rigs.allowed_backends.some((each) => each === name);
  for (const backend of backends.values()) {
    const machine = isOn(backend.name) ? await backend.check() : OFF;
    for (const { surface, engine, image: recipe, memoryBytes } of machineKinds(settings)) {
      if (backend.enclosure === 'none' && !settings.surfaces.get(surface)?.definition.repositoriesOf) continue;
      const image = backend.enclosure === 'none' ? NO_IMAGE : await images.check(recipe);
      const missing =
        [machine, image].find((status) => !status.available) ?? overBudget(settings, surface, memoryBytes);
      const status = missing ?? { ...machine, detail: `${machine.detail}; ${image.detail}` };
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
  for (const [name, backend] of devices) {
    const device = isOn(name) ? await backend.check() : OFF;
    const memoryBytes = settings.surfaces.get(name)?.memoryBytes ?? 0;
    const status = (device.available && overBudget(settings, name, memoryBytes)) || device;
    findings.push({
      surface: name,
      engine: null,
      backend: name,
      enclosure: backend.enclosure,
      default: true,
      ...status,
    });
  }
  return findings;
}
