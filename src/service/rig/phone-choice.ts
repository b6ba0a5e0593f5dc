import type { z } from 'zod';
import { isGrantedPhone } from '../../actors/access/host-confirmation.js';
import type { OpenOrder } from '../../actors/capacity/open-order.js';
import type { DeviceBackend } from '../../actors/host/machine.js';
import type { Rig } from '../../actors/rig/rig.js';
import { foldName } from '../../plugin/device.js';
import type { ConfiguredSurface } from '../../plugin/surface.js';
import { invalid, requireAvailable } from '../../protocol/errors.js';
import type { Principal } from '../../protocol/principal.js';
import type { openRequest } from '../../protocol/requests.js';

type Request = z.output<typeof openRequest>;

/** Without a backend, nothing is checked. */
export async function deviceFor(
  caller: Principal,
  request: Request,
  surface: ConfiguredSurface,
  backend: DeviceBackend | undefined,
): Promise<Pick<OpenOrder['spec'], 'device'>> {
  if (request.image) throw invalid('image: a phone has no image. Leave this field out.');
  const choice = { name: request.device ?? null, own_instance: request.own_instance ?? null, physical: false };
  const status = await backend?.check(choice);
  if (status) requireAvailable(status);
  const { physical = false, own: own_instance = choice.own_instance } = status ?? {};
  return { device: { ...choice, own_instance, physical, granted: isGrantedPhone(caller, surface, physical) } };
}

/** Whoever asks for a throwaway phone must not be handed one that keeps what is done on it. */
export function requireSameDevice({ id, spec: { device }, machine }: Rig, request: Request): void {
  if (!device) return;
  // Such as "emulator-5554 (Pixel_9)", or "iPhone 17 on iOS 26.1".
  const found = machine?.device?.name ?? '';
  const names = [device.name ?? '', found, ...found.split(/ on | \((?=\S+\)$)/)].map(foldName);
  const fits = !request.device || names.includes(foldName(request.device));
  if (fits && (request.own_instance ?? device.own_instance) === device.own_instance) return;
  const has = `${found || device.name || 'another phone'}, which ${device.own_instance ? 'is its own' : 'keeps what is done on it'}`;
  throw invalid(
    `${fits ? 'own_instance' : 'device'}: the rig in this slot, ${id}, has ${has}. Close that rig, or name another slot.`,
  );
}
