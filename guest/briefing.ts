import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { GUEST_CA_BUNDLE } from '../src/protocol/guest-driver.js';
import { USUAL_USER } from '../src/protocol/guest-services.js';
import { lookUpAccount } from './accounts.js';
import { offerHostPorts } from './egress.js';
import { defaults, onHost } from './identity.js';
import { fitToImage, SOURCES } from './image-settings.js';
import { publishEnv } from './logins.js';
import { giveTo, makeFolder } from './ownership.js';
import { restarted } from './restart.js';
import type { Services } from './service.js';
import { setSession } from './session.js';
import { addToSystemBundle, trustEnv, writeOtherStores } from './trust.js';

const written = new Map<string, string>();
/** The first briefing after a restart repeats what the last agent has written. */
let isRepeat = restarted;

/** Leaves a file alone unless the server has something new for it, since the rig's user may have edited it. */
function writeIfNew(path: string, text: string): boolean {
  if (written.get(path) === text) return false;
  written.set(path, text);
  if (isRepeat && existsSync(path)) return false;
  const owner = makeFolder(dirname(path));
  writeFileSync(path, text);
  giveTo(owner, path);
  return true;
}

/** A setting in root's home is for `user` too, and for the accounts that are added later. */
function placesOf(path: string): string[] {
  if (!path.startsWith('/root/')) return [path];
  const homes = ['/root', '/etc/skel', lookUpAccount(USUAL_USER)?.home];
  return homes.flatMap((home) => (home === undefined ? [] : [home + path.slice('/root'.length)]));
}

/** Every rig is given these as it opens. */
const USUAL_FILES = ['/etc/gitconfig', '/root/.npmrc', '/etc/pip.conf', '/etc/apt/apt.conf.d/90rigyard', SOURCES];

/** Making a file, or reading one from the disk, costs more than filling one. */
export function rehearseBriefing(): void {
  for (const path of USUAL_FILES.flatMap(placesOf)) {
    const [place] = fitToImage(path, 'deb https://example.invalid suite main\n');
    if (existsSync(dirname(place))) appendFileSync(place, '');
    if (existsSync(place)) writeFileSync(place, readFileSync(place));
  }
}

export const briefingServices: Services<'brief' | 'session.set' | 'session.check'> = {
  brief({ env, files, certificates, meets_own_ca = false, host_ports }) {
    defaults.briefed = { ...trustEnv(meets_own_ca), ...env };
    offerHostPorts(host_ports);
    try {
      for (const [path, text] of Object.entries(files))
        for (const place of placesOf(path)) writeIfNew(...fitToImage(place, text));
      if (writeIfNew(GUEST_CA_BUNDLE, certificates)) addToSystemBundle(certificates);
      if (meets_own_ca) writeOtherStores(certificates);
      publishEnv();
    } catch (error) {
      // A full disk must not stop the command that would free it.
      console.error(error);
    }
    isRepeat = false;
    return { redirects: process.argv[3] === 'redirects' };
  },

  async 'session.set'(request) {
    await setSession(request);
    if (!onHost) publishEnv();
    return {};
  },

  'session.check': () => ({}),
};
