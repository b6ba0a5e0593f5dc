import { type DeviceStatus, RigyardError } from '../../plugin/index.js';
import { Adb, type Attached, attachedDevices, isEmulator } from './adb.js';
import { findSdk, namedPlaces, type Sdk, virtualDevices } from './sdk.js';

type Gap = Extract<DeviceStatus, { available: false }>;

/** What a rig could have: any of these running devices, or a new instance of a virtual one. */
export type Plan = Extract<DeviceStatus, { available: true }> & { sdk: Sdk } & (
    | { serials: string[] }
    | { emulator: string; virtualDevice: string }
  );

interface Seen extends Attached {
  virtualDevice: string | undefined;
}

const STATES: Record<string, string> = {
  offline: 'is offline: it may still be booting, else try `adb reconnect offline`',
  unauthorized: 'is unauthorised: accept the debugging prompt on its screen',
  'no permissions': "is barred by the host's USB permissions",
  device: 'is a physical phone, which a rig gets only if its opener names it',
};

/** People write `Pixel 9` for `Pixel_9`. */
const fold = (name: string | undefined): string | undefined => name?.toLowerCase().replaceAll(/[\s_]+/g, '_');
const isUsable = ({ serial, state }: Attached): boolean => state === 'device' && isEmulator(serial);
const labelOf = ({ serial, virtualDevice }: Seen): string => (virtualDevice ? `${serial} (${virtualDevice})` : serial);
const describe = ({ serial, state }: Attached): string => `${serial} ${STATES[state] ?? `is in the state ${state}`}.`;

function noSdk(): Gap {
  const named = namedPlaces();
  const where =
    named.length > 0 ? `platform-tools/adb is not under ${named.join(' or ')}` : 'none is in the usual places';
  return {
    available: false,
    gap: 'sdk',
    detail: `There is no Android SDK: ${where}.`,
    fix: 'Install Android Studio, or the command-line tools and `sdkmanager platform-tools`. If it is elsewhere, set ANDROID_HOME for the server.',
  };
}

async function seenBy({ adb }: Sdk): Promise<Seen[]> {
  const named = async (device: Attached): Promise<Seen> => ({
    ...device,
    virtualDevice: isEmulator(device.serial) ? await new Adb(adb, device.serial).tell('avd', 'name') : undefined,
  });
  return Promise.all((await attachedDevices(adb)).map(named));
}

/**
 * Finds what fits, or the first thing that is missing. A device that cannot be used is named either way.
 * A serial overrides the setting `own_instance`. If the opener asked for that too (`requiresOwn`), it is an error.
 */
export async function findDevices(name: string | undefined, own: boolean, requiresOwn: boolean): Promise<Plan | Gap> {
  const sdk = findSdk();
  if (!sdk) return noSdk();
  const seen = await seenBy(sdk);
  const asides = seen.filter((device) => !isUsable(device)).map(describe);
  const lacks = (gap: string, detail: string, fix: string): Gap => ({
    available: false,
    gap,
    fix,
    detail: [detail, ...asides].join(' '),
  });

  const bySerial = seen.find(({ serial }) => name && fold(serial) === fold(name));
  if (bySerial && requiresOwn)
    throw new RigyardError('invalid', "device: an instance of its own needs a virtual device's name, not a serial.");
  if (bySerial && bySerial.state !== 'device')
    return { available: false, detail: describe(bySerial), fix: 'Then open the rig again.' };
  const fitting = bySerial
    ? [bySerial]
    : seen.filter((each) => isUsable(each) && (!name || fold(each.virtualDevice) === fold(name)));
  if (bySerial || (!own && fitting.length > 0)) {
    const detail = [`${fitting.map(labelOf).join(', ')}, on the host's network.`, ...asides].join(' ');
    const serials = fitting.map(({ serial }) => serial);
    return { available: true, detail, sdk, serials, own: false, physical: !serials.every(isEmulator) };
  }

  const { emulator } = sdk;
  const known = emulator ? await virtualDevices(emulator) : [];
  const virtualDevice = known.find((each) => !name || fold(each) === fold(name));
  if (name && !virtualDevice) {
    const all = [...known, ...(own ? [] : seen.map(({ serial }) => serial))];
    if (all.length > 0)
      throw new RigyardError('invalid', `device: there is no "${name}". Choose from ${all.join(', ')}.`);
  }
  if (!emulator)
    return lacks('emulator', `The Android SDK in ${sdk.folder} has no emulator.`, 'Run `sdkmanager emulator`.');
  if (!virtualDevice) {
    const fix = "Make one in Android Studio's Device Manager, or with `avdmanager create avd`.";
    return lacks('virtual_device', 'There is no Android virtual device.', fix);
  }
  if (!own) {
    const fix = `Run \`emulator -avd ${virtualDevice}\`, or give the rig an instance of its own (own_instance).`;
    return lacks('none_running', `No emulator${name ? ` of ${virtualDevice}` : ''} is running.`, fix);
  }
  const detail = [`a read-only instance of ${virtualDevice} for each rig, on the host's network.`, ...asides].join(' ');
  return { available: true, detail, sdk, own, emulator, virtualDevice };
}
