import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { freePort } from '../../support/outside.js';
import { quoted, writeProgram } from './programs.mjs';

const run = promisify(execFile);

/** An SDK with the real `adb`, whose server is its own and looks for no device, and a stand-in for the emulator. */
export class AndroidSdk {
  emulators = [];

  constructor(folder) {
    this.folder = folder;
    this.variables = { ANDROID_HOME: folder, ANDROID_SDK_ROOT: '' };
  }

  async addAdb() {
    this.port = await freePort();
    const adb = `${quoted(which.sync('adb'))} "$@"`;
    writeProgram(
      join(this.folder, 'platform-tools/adb'),
      `export HOME=${quoted(this.folder)} TMPDIR=${quoted(this.folder)} ANDROID_ADB_SERVER_PORT=${this.port} ADB_EMU=0 ADB_USB=0 ADB_MDNS=0
unset ADB_SERVER_SOCKET ANDROID_ADB_SERVER_ADDRESS
if [ -e "$HOME/always-exit-0" ]; then ${adb}; exit 0; fi
exec ${adb}`,
    );
    writeFileSync(join(this.folder, '.emulator_console_auth_token'), 'token');
    await this.adb('start-server');
    return this;
  }

  addEmulator() {
    const program = quoted(process.execPath, join(import.meta.dirname, 'emulator.mjs'), this.folder, String(this.port));
    writeProgram(join(this.folder, 'emulator/emulator'), `exec ${program} "$@"`);
    mkdirSync(join(this.folder, 'avd'));
    return this;
  }

  /** With `trouble`, it prints that and ends. */
  addVirtualDevice(name = 'Pixel_9', trouble = '') {
    writeFileSync(join(this.folder, 'avd', name), trouble);
    return this;
  }

  async complete() {
    return (await this.addAdb()).addEmulator().addVirtualDevice();
  }

  /** As adb did with phones older than Android 7. */
  hideStatus(hidden) {
    const flag = join(this.folder, 'always-exit-0');
    if (hidden) writeFileSync(flag, '');
    else rmSync(flag);
  }

  async adb(...args) {
    return (await run(join(this.folder, 'platform-tools/adb'), args)).stdout;
  }

  /** Resolves once adb lists it. */
  async start({ name = 'Pixel_9', state = 'device', physical = false } = {}) {
    const args = ['-avd', name, '-port', '0', '-state', state, ...(physical ? ['-physical'] : [])];
    const child = spawn(join(this.folder, 'emulator/emulator'), args, { stdio: ['ignore', 'pipe', 'inherit'] });
    const ended = once(child, 'exit');
    const port = Number(String(await once(child.stdout, 'data')));
    const serial = physical ? `127.0.0.1:${port + 1}` : `emulator-${port}`;
    const emulator = {
      serial,
      end: () => (child.kill('SIGKILL'), ended),
      status: async () => /running|stopped/.exec(await this.adb('-s', serial, 'emu', 'avd', 'status'))?.[0],
      /** Sets faults, and gives the input that it has had. */
      tell: async (faults = {}) =>
        JSON.parse(await this.adb('-s', serial, 'shell', 'stand-in', quoted(JSON.stringify(faults)))),
    };
    this.emulators.push(emulator);
    if (physical) await this.adb('connect', serial);
    while (!(await this.adb('devices')).includes(`${serial}\t${state}`));
    return emulator;
  }

  async end() {
    await Promise.all(this.emulators.map((each) => each.end()));
    if (this.port) await this.adb('kill-server');
  }
}
