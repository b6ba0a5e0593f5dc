import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { quoted, servePrograms } from './programs.mjs';
import { Screen } from './screen.mjs';
import { webDriverAgent } from './web-driver-agent.mjs';

export const BRIDGE = 'com.facebook.WebDriverAgentRunner.xctrunner';
const SAFARI = 'com.apple.mobilesafari';
const PREFIX = 'com.apple.CoreSimulator';
/** Points, and pixels to one. */
const KINDS = {
  'iPhone 17 Pro': [402, 874, 3],
  'iPhone 17': [402, 874, 3],
  'iPhone SE (3rd generation)': [375, 667, 2],
};

const typeOf = (name) => `${PREFIX}.SimDeviceType.${name.replaceAll(/\W+/g, '-')}`;
const runtime = (platform, version, isAvailable = true) => ({
  name: `${platform} ${version}`,
  version,
  isAvailable,
  identifier: `${PREFIX}.SimRuntime.${platform}-${version.replace('.', '-')}`,
  supportedDeviceTypes: Object.keys(KINDS).map((name) => ({ name, identifier: typeOf(name), productFamily: 'iPhone' })),
});
const fails = (domain, code, words) => ({
  err: `An error was encountered processing the command (domain=${domain}, code=${code}):\n${words}\n`,
  status: code > 255 ? code - 256 : code,
});
const wrongState = (deed, { state }) =>
  fails(`${PREFIX}.SimError`, 405, `Unable to ${deed} in current state: ${state}`);

/** Stands in for a Mac's `xcrun simctl` and `plutil`. As on a Mac, a spawned program really runs on the host. */
export class Mac {
  hasXcode = true;
  runtimes = [runtime('iOS', '18.6'), runtime('iOS', '26.1'), runtime('iOS', '26.2', false), runtime('tvOS', '26.4')];
  simulators = [];
  /** The arguments of every call of simctl. */
  calls = [];
  /** By verb: a function that is awaited first, and whose reply, if it gives one, replaces the verb's. */
  before = {};

  constructor(folder) {
    this.folder = folder;
    this.variables = { PATH: `${join(folder, 'bin')}:${process.env.PATH}` };
  }

  async start() {
    this.server = await servePrograms(this.folder, {
      xcrun: ([, ...args], env) => this.#simctl(args, env),
      // From the old text form, as `listapps` writes it here.
      plutil: () => ({ script: `sed 's/ = /: /; s/;$/,/' | tr -d '\\n' | sed 's/, *}/}/g'` }),
    });
    return this;
  }

  add(name, kind = 'iPhone 17', state = 'Booted') {
    const screen = new Screen(...KINDS[kind], ['com.apple.Preferences', SAFARI]);
    const simulator = { name, udid: randomUUID().toUpperCase(), state, screen };
    this.simulators.push(simulator);
    return simulator;
  }

  endBridge(simulator) {
    simulator.bridge?.close().closeAllConnections();
    simulator.bridge = undefined;
    simulator.video?.close();
  }

  shutDown(simulator) {
    this.endBridge(simulator);
    simulator.state = 'Shutdown';
  }

  end() {
    for (const simulator of this.simulators) this.shutDown(simulator);
    this.server.close().closeAllConnections();
  }

  async #simctl(args, env) {
    if (!this.hasXcode)
      return { err: 'xcrun: error: unable to find utility "simctl", not a developer tool or in PATH\n', status: 72 };
    this.calls.push(args);
    const [verb, ...rest] = args.filter((word) => word !== '--terminate-running-process');
    const instead = await this.before[verb]?.();
    if (instead) return instead;
    if (verb === 'list') {
      const devices = this.simulators.map(({ name, udid, state }) => ({ name, udid, state, isAvailable: true }));
      return {
        out: JSON.stringify(
          rest[0] === 'runtimes'
            ? { runtimes: this.runtimes }
            : { devices: { [`${PREFIX}.SimRuntime.iOS-26-1`]: devices } },
        ),
      };
    }
    if (verb === 'create') {
      const kind = Object.keys(KINDS).find((each) => typeOf(each) === rest[1]);
      if (!kind) return { err: `Invalid device type: ${rest[1]}\n`, status: 147 };
      if (!this.runtimes.some(({ identifier, isAvailable }) => identifier === rest[2] && isAvailable))
        return { err: `Invalid runtime: ${rest[2]}\n`, status: 145 };
      return { out: `${this.add(rest[0], kind, 'Shutdown').udid}\n` };
    }

    const simulator = this.simulators.find(({ udid, name }) => [udid, name].includes(rest[0]));
    if (!simulator) return { err: `Invalid device: ${rest[0]}\n`, status: 148 };
    if (verb === 'bootstatus') return void (simulator.state = 'Booted');
    if (verb === 'delete')
      return void (this.shutDown(simulator), this.simulators.splice(this.simulators.indexOf(simulator), 1));
    if (simulator.state !== 'Booted') return wrongState(verb === 'shutdown' ? 'shutdown device' : 'lookup', simulator);
    return this.#whileBooted(simulator, verb, rest.slice(1), env);
  }

  #whileBooted(simulator, verb, [subject, ...more], env) {
    const { screen } = simulator;
    switch (verb) {
      case 'shutdown':
        return this.shutDown(simulator);
      case 'install': {
        const plist = join(subject, 'Info.plist');
        const [, id] =
          /CFBundleIdentifier<\/key>\s*<string>(.+?)</.exec(existsSync(plist) ? readFileSync(plist) : '') ?? [];
        return id ? screen.install(id) : fails('IXErrorDomain', 13, 'Missing bundle ID.');
      }
      case 'launch':
        if (!screen.apps.has(subject))
          return fails('FBSOpenApplicationServiceErrorDomain', 4, `Simulator device failed to launch ${subject}.`);
        if (subject === BRIDGE) {
          this.endBridge(simulator);
          simulator.bridge = webDriverAgent(screen).listen(Number(env.SIMCTL_CHILD_USE_PORT), '127.0.0.1');
          // The real one also goes on without its video if that port is taken.
          simulator.video = createServer()
            .on('error', () => {})
            .listen(Number(env.SIMCTL_CHILD_MJPEG_SERVER_PORT), '127.0.0.1');
        } else screen.start(subject);
        return { out: `${subject}: 4242\n` };
      case 'terminate':
        return screen.stop(subject) ? undefined : fails('NSPOSIXErrorDomain', 3, 'found nothing to terminate');
      case 'uninstall':
        return screen.apps.get(subject)?.system
          ? fails('IXErrorDomain', 22, 'Uninstall prohibited.')
          : screen.uninstall(subject);
      case 'openurl':
        return /^https?:/.test(subject)
          ? screen.start(SAFARI, subject)
          : fails('NSOSStatusErrorDomain', 194, `Simulator device failed to open ${subject}.`);
      case 'listapps': {
        const entry = ([id, { system }]) =>
          `"${id}" = {\n"ApplicationType" = "${system ? 'System' : 'User'}";\n"CFBundleExecutable" = "${id.split('.').at(-1)}";\n};\n`;
        return { out: `{\n${[...screen.apps].map(entry).join('')}}\n` };
      }
      case 'spawn': {
        if (subject !== 'log') return { script: `exec ${quoted(subject, ...more)}` };
        const [, program = ''] = /process == "(.+)"/.exec(more.join(' ')) ?? [];
        const lines = screen.log.filter(({ app }) => app.endsWith(program));
        return {
          out: lines
            .map(({ app, text }) => `2026-01-01 00:00:00.000 Df ${app.split('.').at(-1)}[4242:1] ${text}\n`)
            .join(''),
        };
      }
      default:
        return { err: `Unrecognized subcommand: ${verb}\n`, status: 1 };
    }
  }
}
