import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import which from 'which';
import { runTool } from '../shared/phone/host-tool.js';

const VARIABLES = ['ANDROID_HOME', 'ANDROID_SDK_ROOT'];

export interface Sdk {
  folder: string;
  adb: string;
  emulator: string | undefined;
}

/** Android Studio's on Linux and macOS; Debian's, Homebrew's and others'; and wherever the `adb` on the path belongs. */
function usualPlaces(env: NodeJS.ProcessEnv): string[] {
  const onPath = which.sync('adb', { path: env.PATH, nothrow: true });
  return [
    ...['Android/Sdk', 'Library/Android/sdk'].map((place) => join(env.HOME ?? homedir(), place)),
    '/opt/android-sdk',
    '/usr/local/lib/android/sdk',
    '/usr/lib/android-sdk',
    ...['/opt/homebrew', '/usr/local'].map((prefix) => `${prefix}/share/android-commandlinetools`),
    ...(onPath ? [dirname(dirname(realpathSync(onPath)))] : []),
  ];
}

/** The variables that name a folder, as `NAME=folder`. */
export const namedPlaces = (env = process.env): string[] =>
  VARIABLES.flatMap((name) => (env[name]?.trim() ? [`${name}=${env[name].trim()}`] : []));

/** If a variable is set, no other place is tried: its `adb` may be of another version, and the two would end each other's server. */
export function findSdk(env = process.env): Sdk | undefined {
  const named = VARIABLES.flatMap((name) => env[name]?.trim().replace(/^~(?=\/)/, env.HOME ?? homedir()) || []);
  const found = (named.length > 0 ? named : usualPlaces(env))
    .map((folder) => ({
      folder,
      adb: join(folder, 'platform-tools/adb'),
      emulator: [join(folder, 'emulator/emulator')].find(existsSync),
    }))
    .filter(({ adb }) => existsSync(adb));
  return found.find(({ emulator }) => emulator) ?? found[0];
}

export async function virtualDevices(emulator: string): Promise<string[]> {
  // Some versions log among the names.
  return String((await runTool(emulator, ['-list-avds'])).stdout).match(/^\w[\w.()-]*$/gm) ?? [];
}
