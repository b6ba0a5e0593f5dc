import { randomBytes } from 'node:crypto';
import type { App, AppHandset } from '../shared/phone/app-actions.js';
import type { Orientation, ScreenElement, Stroke, Trouble } from '../shared/phone/handset.js';
import { type ToolOutcome, toolError, wordsOf } from '../shared/phone/host-tool.js';
import { LIMITS, RigyardError } from '../../plugin/index.js';
import { type Adb, attachedDevices, isEmulator } from './adb.js';
import { parseDump } from './ui-tree.js';

const INSTALL_MS = 10 * 60_000;
/** Android 12, whose logcat can pick by app. */
const LEVEL_OF_UID_LOGS = 31;
/** adb's server lists nothing for a moment when it restarts, and a device is offline while its own end does. */
const GRACE_MS = { unlisted: 2000, unready: 30_000 };

/** The numbers of `KeyEvent`. */
const KEYS: Record<string, number> = {
  home: 3,
  back: 4,
  app_switch: 187,
  menu: 82,
  search: 84,
  power: 26,
  wakeup: 224,
  volume_up: 24,
  volume_down: 25,
  enter: 66,
  tab: 61,
  space: 62,
  backspace: 67,
  delete: 112,
  escape: 111,
  move_home: 122,
  move_end: 123,
  up: 19,
  down: 20,
  left: 21,
  right: 22,
  center: 23,
  page_up: 92,
  page_down: 93,
};
const QUARTER_TURNS: Record<Orientation, number> = {
  portrait: 0,
  landscape: 1,
  reverse_portrait: 2,
  reverse_landscape: 3,
};

const succeeded = (words: string): boolean => /^Success\b/m.test(words);

interface Facts {
  model: string | undefined;
  level: number;
  own: boolean;
  freezes: boolean;
}

function notesOn(serial: string, { own }: Facts): string[] {
  const network = "This phone is not enclosed: its network is the host's own, and no egress rule applies.";
  if (!isEmulator(serial)) return [network, 'It is a physical phone, and what you do on it stays.'];
  return [
    `${network} It reaches the host's localhost, and so a terminal rig's forwarded ports, at 10.0.2.2.`,
    own ? 'Its state is thrown away when it closes.' : 'It was running already, and keeps what you do on it.',
  ];
}

export class AndroidHandset implements AppHandset {
  readonly name: string;
  readonly notes: string[];
  readonly watchMs = 2000;
  readonly keys = Object.keys(KEYS);
  readonly freezer: AppHandset['freezer'];
  private readonly level: number;

  constructor(
    readonly adb: Adb,
    facts: Facts,
  ) {
    this.name = facts.model ? `${adb.serial} (${facts.model})` : adb.serial;
    this.notes = notesOn(adb.serial, facts);
    this.level = facts.level;
    const set = async (running: boolean): Promise<void> => {
      if (!(await adb.setRunning(running)))
        throw new RigyardError(
          'action_failed',
          `The console of ${adb.serial} did not ${running ? 'wake' : 'freeze'} it.`,
        );
    };
    this.freezer = facts.freezes ? { freeze: () => set(false), thaw: () => set(true) } : undefined;
  }

  async trouble(frozen: boolean): Promise<Trouble | undefined> {
    const state = (await attachedDevices(this.adb.program)).find(({ serial }) => serial === this.adb.serial)?.state;
    if (state === undefined)
      return {
        why: `${this.name} has vanished: it was closed, crashed or was unplugged.`,
        graceMs: GRACE_MS.unlisted,
      };
    if (state === 'device' || (frozen && this.freezer)) return undefined;
    return { why: `${this.name} no longer answers: adb lists it as ${state}.`, graceMs: GRACE_MS.unready };
  }

  async picture(signal: AbortSignal): Promise<Buffer> {
    const outcome = await this.adb.run(['exec-out', 'screencap', '-p'], { signal });
    if (outcome.status !== 0) throw toolError('The phone did not take a screenshot.', outcome);
    return outcome.stdout;
  }

  /** A dump that fails exits with 0 and leaves its file as it was, so each has a file of its own. */
  async tree(signal: AbortSignal): Promise<ScreenElement[]> {
    const file = `/data/local/tmp/rigyard-${randomBytes(8).toString('hex')}.xml`;
    const line = `uiautomator dump ${file} >&2; cat ${file} 2>/dev/null; rm -f ${file}`;
    const outcome = await this.adb.run(['shell', line], { signal, maxBytes: LIMITS.textFieldBytes });
    const tree = parseDump(String(outcome.stdout));
    if (tree) return tree;
    const what =
      'Android gave no outline, as happens while the screen animates or is off. Try again, or use a screenshot and coordinates.';
    throw toolError(what, { ...outcome, stdout: Buffer.alloc(0) });
  }

  touch({ from, to, ms }: Stroke, signal: AbortSignal): Promise<void> {
    return this.input(ms === 0 ? ['tap', ...from] : ['swipe', ...from, ...to, ms], signal);
  }

  async type(text: string, signal: AbortSignal): Promise<void> {
    if (!/^[ -~\n\t]*$/.test(text))
      throw new RigyardError('invalid', 'text: Android accepts only ASCII text from adb, so nothing was typed.');
    // `input text` reads %s as a space, so a piece ends at that %. A long piece loses characters.
    for (const piece of text.match(/[\n\t]|(?:(?!%s)[ -~]){0,99}%(?=s)|(?:(?!%s)[ -~]){1,100}/g) ?? []) {
      if (piece === '\n' || piece === '\t') await this.press(piece === '\n' ? 'enter' : 'tab', signal);
      else await this.input(['text', piece], signal);
    }
  }

  press(key: string, signal: AbortSignal): Promise<void> {
    return this.input(['keyevent', KEYS[key] ?? 0], signal);
  }

  async rotate(orientation: Orientation, signal: AbortSignal): Promise<void> {
    const what = 'The phone could not be turned.';
    const [, width, height] = /(\d+)x(\d+)/.exec(await this.adb.must(what, ['wm', 'size'], signal)) ?? [];
    // Turns count from the device's natural side, which for a tablet is the long one.
    const turns = (QUARTER_TURNS[orientation] + (Number(width) > Number(height) ? 3 : 0)) % 4;
    await this.adb.must(what, ['settings', 'put', 'system', 'accelerometer_rotation', '0'], signal);
    await this.adb.must(what, ['settings', 'put', 'system', 'user_rotation', String(turns)], signal);
  }

  async apps(signal: AbortSignal): Promise<App[]> {
    const [all = [], own = []] = await Promise.all([[], ['-3']].map((flags) => this.packages(flags, signal)));
    return all.sort().map((app) => ({ app, system: !own.includes(app) }));
  }

  async install(file: string, signal: AbortSignal): Promise<void> {
    const outcome = await this.adb.run(['install', '-r', '-t', file], { signal, timeoutMs: INSTALL_MS });
    if (outcome.status !== 0 || !succeeded(wordsOf(outcome)))
      throw toolError('The app was not installed.', outcome, INSTALL_MS);
  }

  async startApp(app: string, signal: AbortSignal): Promise<void> {
    const what = 'The app was not started.';
    const found = await this.adb.must(what, ['cmd', 'package', 'resolve-activity', '--brief', app], signal);
    const activity = /^[\w.]+\/\S+$/m.exec(found)?.[0];
    if (!activity) throw new RigyardError('action_failed', `${what} It has no activity for the launcher.`, found);
    // An app with several resolves to the system's chooser.
    const target = activity.startsWith(`${app}/`) ? ['-n', activity] : [app];
    const intent = ['-a', 'android.intent.action.MAIN', '-c', 'android.intent.category.LAUNCHER', ...target];
    await this.adb.must(what, ['am', 'start', '-W', ...intent], signal);
  }

  async stopApp(app: string, signal: AbortSignal): Promise<void> {
    await this.adb.must('The app was not stopped.', ['am', 'force-stop', app], signal);
  }

  async clearData(app: string, signal: AbortSignal): Promise<void> {
    await this.adb.must("The app's data was not cleared.", ['pm', 'clear', app], signal, succeeded);
  }

  async uninstall(app: string, signal: AbortSignal): Promise<void> {
    await this.adb.must('The app was not removed.', ['pm', 'uninstall', app], signal, succeeded);
  }

  async openUrl(url: string, signal: AbortSignal): Promise<void> {
    await this.adb.must(
      'No app opened it.',
      ['am', 'start', '-W', '-a', 'android.intent.action.VIEW', '-d', url],
      signal,
    );
  }

  async logs(app: string | undefined, signal: AbortSignal): Promise<ToolOutcome> {
    const only = app === undefined ? [] : [await this.logsOf(app, signal)];
    const outcome = await this.adb.shell(['logcat', '-d', '-v', 'threadtime', ...only], { signal });
    if (outcome.status !== 0 && !outcome.truncated) throw toolError('The log could not be read.', outcome);
    return outcome;
  }

  /** By its user, the lines of an app that has crashed are still found. */
  private async logsOf(app: string, signal: AbortSignal): Promise<string> {
    if (this.level < LEVEL_OF_UID_LOGS) {
      const what = "Before Android 12, only a running app's lines can be picked out. Leave out app, and give a query.";
      return `--pid=${Number.parseInt(await this.adb.must(what, ['pidof', app], signal), 10)}`;
    }
    const line = (await this.packages(['-U', app], signal)).find((each) => each.startsWith(`${app} uid:`));
    return `--uid=${line?.replace(/.*uid:/, '')}`;
  }

  private async packages(flags: string[], signal: AbortSignal): Promise<string[]> {
    const listed = await this.adb.must('The apps could not be listed.', ['pm', 'list', 'packages', ...flags], signal);
    return listed.match(/(?<=^package:).+/gm) ?? [];
  }

  private async input(words: (string | number)[], signal: AbortSignal): Promise<void> {
    await this.adb.must('Android did not take the input.', ['input', ...words.map(String)], signal);
  }
}
