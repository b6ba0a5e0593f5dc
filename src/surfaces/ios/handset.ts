import { z } from 'zod';
import { checked, RigyardError } from '../../plugin/index.js';
import type { App, AppHandset } from '../shared/phone/app-actions.js';
import type { Orientation, ScreenElement, Stroke, Trouble } from '../shared/phone/handset.js';
import { runTool, type ToolOutcome, toolError, wordsOf } from '../shared/phone/host-tool.js';
import type { Pair } from '../shared/picture/scaling.js';
import type { Bridge } from './bridge.js';
import { BRIDGE_ID } from './bridge-file.js';
import { simctl, simulators, trySimctl } from './simctl.js';
import { elementOf, sourceNode } from './ui-tree.js';

const INSTALL_MS = 10 * 60_000;
const TAP_MS = 50;

const TYPED_KEYS: Record<string, string> = { enter: '\n', tab: '\t', space: ' ', backspace: '\b' };
/** A simulator has no buttons for the volume that the bridge can press. */
const BUTTONS: Record<string, [path: string, body: object]> = {
  home: ['/wda/pressButton', { name: 'home' }],
  lock: ['/wda/lock', {}],
  unlock: ['/wda/unlock', {}],
};
const ORIENTATIONS: Record<Orientation, string> = {
  portrait: 'PORTRAIT',
  landscape: 'LANDSCAPE',
  reverse_portrait: 'UIA_DEVICE_ORIENTATION_PORTRAIT_UPSIDEDOWN',
  reverse_landscape: 'UIA_DEVICE_ORIENTATION_LANDSCAPERIGHT',
};

const word = z.string().optional();
const appList = z.record(
  z.string(),
  z.object({ ApplicationType: word, CFBundleDisplayName: word, CFBundleExecutable: word }),
);

interface Facts {
  udid: string;
  name: string;
  /** Pixels to a point. */
  scale: number;
}

export class IosHandset implements AppHandset {
  readonly udid: string;
  readonly name: string;
  readonly notes = [
    "This phone is not enclosed: its network is the host's own, and no egress rule applies. Its localhost is the host's, where a terminal rig's ports are forwarded.",
    'It is a simulator of its own, which is deleted when it closes.',
  ];
  readonly watchMs = 5000;
  readonly keys = [...Object.keys(BUTTONS), ...Object.keys(TYPED_KEYS)];
  private readonly scale: number;

  constructor(
    private readonly bridge: Bridge,
    { udid, name, scale }: Facts,
  ) {
    this.udid = udid;
    this.name = name;
    this.scale = scale;
  }

  async trouble(): Promise<Trouble | undefined> {
    const state = (await simulators()).find(({ udid }) => udid === this.udid)?.state;
    if (state === 'Booted') return undefined;
    return {
      why: `The simulator has vanished: it ${state ? 'was shut down, or crashed' : 'was deleted'}.`,
      graceMs: 0,
    };
  }

  async picture(signal: AbortSignal): Promise<Buffer> {
    return Buffer.from(await this.bridge.call('/screenshot', undefined, z.string(), signal), 'base64');
  }

  async tree(signal: AbortSignal): Promise<ScreenElement[]> {
    return [elementOf(await this.bridge.call('/source?format=json', undefined, sourceNode, signal), this.scale)];
  }

  touch({ from, to, ms }: Stroke, signal: AbortSignal): Promise<void> {
    // The middle of the pixel, in points. A fraction is kept, so the touch lands on that pixel and no other.
    const move = ([x, y]: Pair, duration: number): object => ({
      type: 'pointerMove',
      origin: 'viewport',
      duration,
      x: (x + 0.5) / this.scale,
      y: (y + 0.5) / this.scale,
    });
    const between = String(from) === String(to) ? { type: 'pause', duration: ms || TAP_MS } : move(to, ms);
    const actions = [move(from, 0), { type: 'pointerDown', button: 0 }, between, { type: 'pointerUp', button: 0 }];
    return this.post(
      '/actions',
      { actions: [{ type: 'pointer', id: 'finger', parameters: { pointerType: 'touch' }, actions }] },
      signal,
    );
  }

  /** In pieces, since nothing stops one that the bridge has begun. */
  async type(text: string, signal: AbortSignal): Promise<void> {
    const characters = Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
    while (characters.length > 0) await this.post('/wda/keys', { value: characters.splice(0, 100) }, signal);
  }

  press(key: string, signal: AbortSignal): Promise<void> {
    const button = BUTTONS[key];
    return button ? this.post(...button, signal) : this.type(TYPED_KEYS[key] ?? '', signal);
  }

  async rotate(orientation: Orientation, signal: AbortSignal): Promise<void> {
    await this.post('/orientation', { orientation: ORIENTATIONS[orientation] }, signal).catch((error: unknown) => {
      // So the bridge answers when the app keeps its orientation, which the caller then sees for itself.
      if (!(error instanceof RigyardError && error.guestText?.includes('Unable To Rotate Device'))) throw error;
    });
  }

  async apps(signal: AbortSignal): Promise<App[]> {
    return Object.entries(await this.appList(signal))
      .filter(([app]) => app !== BRIDGE_ID)
      .map(([app, facts]) => ({ app, name: facts.CFBundleDisplayName, system: facts.ApplicationType !== 'User' }))
      .sort((a, b) => a.app.localeCompare(b.app));
  }

  async install(folder: string, signal: AbortSignal): Promise<void> {
    const what = 'The app was not installed. It has to be built for the simulator.';
    await simctl(what, ['install', this.udid, folder], { signal, timeoutMs: INSTALL_MS });
  }

  async startApp(app: string, signal: AbortSignal): Promise<void> {
    await simctl('The app was not started.', ['launch', this.udid, app], { signal });
  }

  async stopApp(app: string, signal: AbortSignal): Promise<void> {
    const outcome = await trySimctl(['terminate', this.udid, app], { signal });
    if (outcome.status !== 0 && !wordsOf(outcome).includes('found nothing to terminate'))
      throw toolError('The app was not stopped.', outcome);
  }

  async uninstall(app: string, signal: AbortSignal): Promise<void> {
    await simctl('The app was not removed.', ['uninstall', this.udid, app], { signal });
  }

  async openUrl(url: string, signal: AbortSignal): Promise<void> {
    await simctl('No app opened it.', ['openurl', this.udid, url], { signal });
  }

  /** The whole system logs megabytes in a minute. */
  async logs(app: string | undefined, signal: AbortSignal): Promise<ToolOutcome> {
    const program = app && (await this.appList(signal))[app]?.CFBundleExecutable;
    const range = program
      ? ['--last', '10m', '--predicate', `process == ${JSON.stringify(program)}`]
      : ['--last', '1m'];
    const outcome = await trySimctl(['spawn', this.udid, 'log', 'show', '--style', 'compact', ...range], { signal });
    if (outcome.status !== 0 && !outcome.truncated) throw toolError('The log could not be read.', outcome);
    return outcome;
  }

  /** simctl gives it as a property list. */
  private async appList(signal: AbortSignal): Promise<z.output<typeof appList>> {
    const what = 'The apps could not be listed.';
    const input = await simctl(what, ['listapps', this.udid], { signal });
    const outcome = await runTool('plutil', ['-convert', 'json', '-o', '-', '-'], { input, signal });
    if (outcome.status !== 0) throw toolError(what, outcome);
    return checked(appList, JSON.parse(String(outcome.stdout)));
  }

  private async post(path: string, body: object, signal: AbortSignal): Promise<void> {
    await this.bridge.call(path, body, z.unknown(), signal);
  }
}
