import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { guestCertificates } from '../../shared/driver/certificates.js';
import {
  CHROMIUM_FLAGS,
  CHROMIUM_OFF_FEATURES,
  CHROMIUM_POLICIES,
  FIREFOX_PREFERENCES,
  KERNEL_RANDOM_ENV,
} from '../../shared/driver/quiet-browsers.js';
import { shellWord } from '../../../plugin/guest-side.js';
import { DROPS } from '../wire.js';

const CHROMIUM = '/usr/lib/chromium/chromium';
const FIREFOX_POLICIES = '/etc/firefox/policies';

/** The files of `assets/guest`, by where each goes. */
const DESKTOP_FILES = {
  '/etc/fonts/local.conf': 'fonts.conf',
  '/root/.config/gtk-3.0/settings.ini': 'desktop-gtk.ini',
  '/root/.config/lxterminal/lxterminal.conf': 'desktop-terminal.conf',
  '/root/.config/libfm/libfm.conf': 'desktop-files.conf',
  '/root/.config/mimeapps.list': 'desktop-mimeapps.list',
};

function write(path: string, content: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** An imported disk keeps the settings that it has. */
export function writeDesktopSettings(folder: string): void {
  for (const [path, name] of Object.entries(DESKTOP_FILES))
    if (!existsSync(path)) write(path, readFileSync(`${folder}/${name}`));
}

/** These hold however a browser is started: by `launch`, from a menu or in a shell. */
export function writeAppSettings(folder: string): void {
  for (const path of [DROPS, '/root/Downloads', '/usr/local/bin']) mkdirSync(path, { recursive: true });
  for (const name of existsSync('/usr/bin/firefox-esr') ? ['webkit', 'firefox-esr'] : ['webkit'])
    if (!existsSync(`/usr/local/bin/${name}`)) symlinkSync(`${folder}/desktop-app.sh`, `/usr/local/bin/${name}`);

  const flags = [...CHROMIUM_FLAGS, `--disable-features=${CHROMIUM_OFF_FEATURES.join(',')}`, '--start-maximized'];
  // Debian's wrapper reads this first. The rest of it would add flags and keys for Google's services.
  if (existsSync(CHROMIUM))
    write(
      '/etc/chromium.d/00-rigyard',
      `LD_PRELOAD=${KERNEL_RANDOM_ENV.LD_PRELOAD} exec ${[CHROMIUM, ...flags].map(shellWord).join(' ')} "$@"\n`,
    );
  const policies = {
    ...CHROMIUM_POLICIES,
    CommandLineFlagSecurityWarningsEnabled: false,
    NewTabPageLocation: 'about:blank',
  };
  write('/etc/chromium/policies/managed/rigyard.json', JSON.stringify(policies));
  write('/etc/chromium/policies/managed/rigyard-trust.json', '{}');

  write('/usr/lib/firefox-esr/rigyard.cfg', readFileSync(`${folder}/desktop-firefox.cfg`));
  const shared = Object.entries(FIREFOX_PREFERENCES).map(
    (pair) => `pref(${pair.map((each) => JSON.stringify(each)).join(', ')});\n`,
  );
  write('/etc/firefox-esr/rigyard.js', `${readFileSync(`${folder}/desktop-firefox.js`, 'utf8')}${shared.join('')}`);
}

/** WebKit reads the system's bundle, which has them already. */
export function trustServer(folder: string): void {
  const certificates = guestCertificates();
  const CACertificates = certificates.map((pem) => pem.replaceAll(/-----.*?-----|\s/g, ''));
  write('/etc/chromium/policies/managed/rigyard-trust.json', JSON.stringify({ CACertificates }));

  const Install = certificates.map((pem, index) => {
    write(`${FIREFOX_POLICIES}/rigyard-${index}.pem`, pem);
    return `${FIREFOX_POLICIES}/rigyard-${index}.pem`;
  });
  const policies: object = JSON.parse(readFileSync(`${folder}/desktop-firefox.json`, 'utf8'));
  write(`${FIREFOX_POLICIES}/policies.json`, JSON.stringify({ policies: { ...policies, Certificates: { Install } } }));
}
