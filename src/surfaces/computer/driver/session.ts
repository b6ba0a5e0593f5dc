import type { ChildProcess } from 'node:child_process';
import { accessSync, constants, existsSync, writeFileSync } from 'node:fs';
import { FIREFOX_ENV } from '../../shared/driver/quiet-browsers.js';
import { firstMatch } from '../../shared/driver/programs.js';
import { SOUND_ENV, startSoundServer } from '../../shared/driver/sound.js';
import { type DriverHost, shellWord } from '../../../plugin/guest-side.js';
import { DISPLAY } from '../wire.js';
import { writeAppSettings, writeDesktopSettings } from './settings.js';

const ENV = {
  ...FIREFOX_ENV,
  DISPLAY,
  NO_AT_BRIDGE: '1',
  WEBKIT_DISABLE_COMPOSITING_MODE: '1',
};
const OWN_SESSION = '/etc/rigyard/session';
const BUS_ADDRESS = 'unix:path=/run/desktop-bus';
/** `desktop-app.sh` reads it, since the session starts before the server has given a rig its variables. */
const ENV_FILE = '/run/desktop-env';
const MAX_RESTARTS = 10;

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false; // It is not there, or is no program.
  }
}

/** No shell reads these words, and a browser would take `localhost:` for a scheme. */
function argumentFor(app: string, word: string): string {
  const isBareHost = /^(chrom(e|ium)|firefox|webkit)$/i.test(app) && /^(localhost|\w[\w.-]*:\d+)([/?#]|$)/i.test(word);
  return isBareHost ? `http://${word}` : word.replace(/^~(?=\/|$)/, '/root');
}

/** The programs that make the desktop. An image may lack any but the X server and a window manager. */
export class Session {
  /** How many times longer than usual its programs take. */
  pace = 1;
  hasSound = false;
  readonly isOwn = isExecutable(OWN_SESSION);
  private sharedEnv = '';

  constructor(readonly host: DriverHost) {}

  has(program: string): boolean {
    return (this.host.commandEnv().PATH ?? '').split(':').some((folder) => isExecutable(`${folder}/${program}`));
  }

  /** All that outlasts an X server. */
  async prepare(): Promise<void> {
    const { host } = this;
    if (!this.has('Xvfb')) throw new Error('The desktop needs the program Xvfb, which is in the Debian package xvfb.');
    if (!this.isOwn && !this.has('jwm'))
      throw new Error(
        `The desktop needs the program jwm, which is in the Debian package jwm, or an executable ${OWN_SESSION}.`,
      );
    writeAppSettings(host.folder);
    if (!this.isOwn) writeDesktopSettings(host.folder);
    host.addEnv(ENV);
    // The desktop works without either.
    await Promise.allSettled([this.startSound(), this.startBus()]);
  }

  run(ended: AbortSignal, restarts = 0): void {
    const { host } = this;
    const [program, ...args] = this.isOwn ? [OWN_SESSION] : ['jwm', '-f', `${host.folder}/desktop-jwm.xml`];
    const child = host.spawn(program ?? '', args, { stdio: 'ignore', cwd: '/root' });
    child.on('error', (error) => console.error(error));
    child.once(
      'exit',
      (status) => status !== 0 && restarts < MAX_RESTARTS && !ended.aborted && this.run(ended, restarts + 1),
    );
  }

  /** Called before input that may start a program. */
  use(): void {
    const env = Object.entries(this.host.commandEnv()).filter(([name]) => /^[A-Za-z_]\w*$/.test(name));
    const text = env.map(([name, value]) => `export ${name}=${shellWord(value)}\n`).join('');
    this.host.watchPorts();
    if (text === this.sharedEnv) return;
    try {
      writeFileSync(ENV_FILE, text);
      this.sharedEnv = text;
    } catch (error) {
      // A full disk must not stop the input that would free it.
      console.error(error);
    }
  }

  /** `app` is one of the short names, or any program. */
  launch(app: string, args: readonly string[]): ChildProcess {
    const { host } = this;
    const cwd = existsSync('/workspace') ? '/workspace' : '/';
    return host.spawn(`${host.folder}/desktop-app.sh`, [app, ...args.map((word) => argumentFor(app, word))], {
      cwd,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
  }

  private async startSound(): Promise<void> {
    if (!this.has('pulseaudio') || !this.has('parec')) return;
    await startSoundServer(this.host);
    this.host.addEnv(SOUND_ENV);
    this.hasSound = true;
  }

  /** Firefox hands an address to its running self over this. */
  private async startBus(): Promise<void> {
    if (!this.has('dbus-daemon')) return;
    const flags = ['--session', '--nofork', '--nosyslog', '--print-address', `--address=${BUS_ADDRESS}`];
    const bus = this.host.spawn('dbus-daemon', flags, { stdio: ['ignore', 'pipe', 'ignore'] });
    if (bus.stdout) await firstMatch(bus, bus.stdout, /unix:/);
    this.host.addEnv({ DBUS_SESSION_BUS_ADDRESS: BUS_ADDRESS });
  }
}
