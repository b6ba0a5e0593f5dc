import { runTool, type ToolOptions, type ToolOutcome, toolError, wordsOf } from '../shared/phone/host-tool.js';

const CONSOLE_MS = 10_000;

export interface Attached {
  serial: string;
  /** `device` if it is ready. Else such as `offline` or `unauthorized`. */
  state: string;
}

/** Whatever is reached by USB or by address may be real. */
export const isEmulator = (serial: string): boolean => /^emulator-\d+$/.test(serial);

/** `adb shell` joins its arguments with spaces, and the device's shell reads the line. Even a bare `a=b` or `if` means something there. */
const commandLine = (argv: readonly string[]): string =>
  argv.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');

/** It starts adb's own server if none runs. */
export async function attachedDevices(adb: string): Promise<Attached[]> {
  const outcome = await runTool(adb, ['devices']);
  if (outcome.status !== 0) throw new Error(`adb cannot list the devices: ${wordsOf(outcome).slice(-300)}`);
  // A phone on Wi-Fi may have a space in its serial.
  const lines = String(outcome.stdout).matchAll(/^([^\t\n]+)\t(no permissions|\S+)/gm);
  return [...lines].map(([, serial = '', state = '']) => ({ serial, state }));
}

/** What an emulator's console said before its `OK`. */
export function consoleAnswer(said: string): string | undefined {
  const end = said.search(/^OK$/m);
  return end < 0 || /^KO\b/m.test(said) ? undefined : said.slice(0, end).trim();
}

/** One device, through the SDK's own `adb`. */
export class Adb {
  constructor(
    readonly program: string,
    readonly serial: string,
  ) {}

  argv(...args: string[]): string[] {
    return [this.program, '-s', this.serial, ...args];
  }

  run(args: string[], options?: ToolOptions): Promise<ToolOutcome> {
    return runTool(this.program, this.argv(...args).slice(1), options);
  }

  shell(argv: readonly string[], options?: ToolOptions): Promise<ToolOutcome> {
    return this.run(['shell', commandLine(argv)], options);
  }

  /** Android's tools often fail with status 0, so `worked` judges their words too. */
  async must(
    what: string,
    argv: readonly string[],
    signal: AbortSignal,
    worked = (words: string): boolean => !/^(Error|Exception occurred|java\.lang\.)/m.test(words),
  ): Promise<string> {
    const outcome = await this.shell(argv, { signal });
    if (outcome.status !== 0 || !worked(wordsOf(outcome))) throw toolError(what, outcome);
    return String(outcome.stdout).trim();
  }

  async property(name: string, signal: AbortSignal): Promise<string> {
    return String((await this.shell(['getprop', name], { signal })).stdout).trim();
  }

  /** A command of the emulator's console. Gives its answer, or undefined if it was refused, for which adb exits with 0 too. */
  async tell(...words: string[]): Promise<string | undefined> {
    return consoleAnswer(String((await this.run(['emu', ...words], { timeoutMs: CONSOLE_MS })).stdout));
  }

  /** Freezes or thaws an emulator, whichever it is now. */
  async setRunning(running: boolean): Promise<boolean> {
    await this.tell('avd', running ? 'start' : 'stop');
    return (await this.tell('avd', 'status')) === `virtual device is ${running ? 'running' : 'stopped'}`;
  }
}
