import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished } from 'vitest';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { Browser } from '../support/browser.js';
import { makeFolder, writeFiles } from '../support/folders.js';
import { Home, ON_JAIL } from '../support/home.js';
import { AndroidSdk } from './stand-ins/android-sdk.mjs';
import { BRIDGE, Mac } from './stand-ins/mac.mjs';
import { PROBE } from './stand-ins/screen.mjs';

/** Set by `scripts/test-phones`: the platform whose real device takes the place of the stand-ins. */
export const REAL = process.env.RIGYARD_TEST_PHONE;

export const plist = (id) => `<plist><dict><key>CFBundleIdentifier</key><string>${id}</string></dict></plist>`;

/** Makes a zip file of those files, and gives its checksum. */
export function zip(file, files: Record<string, string>) {
  const script = `import json, sys, zipfile
with zipfile.ZipFile(sys.argv[1], 'w') as archive:
  for name, text in json.loads(sys.argv[2]).items(): archive.writestr(name, text)`;
  execFileSync('python3', ['-c', script, file, JSON.stringify(files)]);
  return createHash('sha256').update(readFileSync(file)).digest('hex');
}

/** A server on a host that has an Android SDK, or is a Mac, and a worktree that holds a build of the probe. */
export class PhoneHost {
  home = new Home();
  sdk: AndroidSdk;
  mac: Mac;

  constructor(surface: 'android' | 'ios') {
    this.surface = surface;
    this.app = surface === 'android' ? 'probe.apk' : 'Probe.app';
    this.install = surface === 'android' ? 'install_apk' : 'install_app';
  }

  /** A `bare` host lacks the SDK, or the bridge. */
  async start({ bare = false, settings = ON_JAIL } = {}) {
    [this.folder, this.worktree] = [makeFolder(), makeFolder()];
    const app = join(this.worktree, this.app);
    let own = '';
    if (REAL) {
      cpSync(process.env.RIGYARD_TEST_APP, app, { recursive: true, verbatimSymlinks: true });
      this.checksum = process.env.RIGYARD_TEST_BRIDGE_SHA256;
    } else if (this.surface === 'android') {
      zip(app, { 'AndroidManifest.xml': `<manifest package="${PROBE}"/>` });
      this.sdk = new AndroidSdk(this.folder);
      if (!bare) await this.sdk.complete();
    } else {
      writeFiles(app, { 'Info.plist': plist(PROBE) });
      this.mac = await new Mac(this.folder).start();
      this.bridge = join(this.folder, 'bridge.zip');
      this.checksum = zip(this.bridge, { 'WebDriverAgentRunner-Runner.app/Info.plist': plist(BRIDGE) });
      own = `[ios]\nbridge_url = "file://${this.bridge}"\n`;
    }
    this.home.variables = { ...(this.sdk ?? this.mac)?.variables };
    await this.home.create(settings + own).start();
    if (this.surface === 'ios' && !bare) await this.home.yard.installBridge('ios', { sha256: this.checksum });
    return this;
  }

  get request() {
    return { surface: this.surface, worktree: this.worktree };
  }

  /** One that closes when the test ends. */
  async phone(more = {}, yard = this.home.yard) {
    return new Phone(await this.home.rig({ ...this.request, ...more }, yard), this);
  }

  async offer() {
    return (await this.home.yard.offers()).find(({ surface }) => surface === this.surface);
  }

  async end() {
    await this.home.remove().finally(async () => {
      await (this.sdk ?? this.mac)?.end();
      await Promise.all([this.folder, this.worktree].map(removeTree));
    });
  }
}

export class Phone extends Browser {
  host: PhoneHost;

  constructor(rig, host) {
    super(undefined, rig);
    this.host = host;
  }

  elements = async () => (await this.act('ui_dump')).elements;
  names = async () => (await this.elements()).map(({ name }) => name);
  byId = async (wanted) => (await this.elements()).find(({ id }) => id === wanted);
  shows = (name) => expect.poll(this.names).toContain(name);
  holds = (text) => this.shows(`Holds: ${encodeURIComponent(text)}`.trim());
  tap = async (id) => this.act('tap', { ref: (await this.byId(id)).ref });
  install = (path = this.host.app, more = {}) => this.act(this.host.install, { path, ...more });

  async startProbe() {
    await this.act('start_app', { app: PROBE });
    await this.shows('Last: nothing');
    return this;
  }

  async withProbe() {
    await this.install();
    return this.startProbe();
  }
}

export async function freshHost(surface, options) {
  const host = new PhoneHost(surface);
  onTestFinished(() => host.end());
  return host.start(options);
}

export function sharedHost(surface, options) {
  const host = new PhoneHost(surface);
  beforeAll(() => host.start(options));
  afterAll(() => host.end());
  return host;
}

/** Runs one suite on each platform. Its tests share a rig. */
export function onEachPhone(suite) {
  describe.each(REAL ? [REAL] : ['android', 'ios'])('%s', (surface) => {
    const host = sharedHost(surface);
    const phone = new Phone(undefined, host);
    beforeAll(async () => {
      await host.sdk?.start();
      const own = REAL ? { own_instance: true } : {};
      phone.rig = await host.home.yard.open({ ...host.request, ...own });
    }, 900_000);
    suite(phone, host);
  });
}
