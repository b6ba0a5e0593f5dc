import type { ChildProcess } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { killChildren, onExit } from '../../../shared/driver/programs.js';
import { KERNEL_RANDOM_ENV } from '../../../shared/driver/quiet-browsers.js';
import { SOUND_ENV } from '../../../shared/driver/sound.js';
import type { Key } from '../../../shared/picture/keys.js';
import { type Size, USUAL_VIEWPORT } from '../../../shared/picture/measures.js';
import { poll } from '../../../shared/poll.js';
import { HELPER } from '../../page-api.js';
import { FILE_COURIER, FRAME_QUESTION, type Heard, type WebKitApi, type WebKitEvent } from '../../shell-api.js';
import { DOWNLOADS } from '../../wire.js';
import type { Clipboard, Engine, FrameId, Held, Launch, PointerInput } from '../engine.js';
import { Rpc } from '../rpc.js';
import { Screen, SCREEN_ENV } from '../screen/screen.js';

const ENVIRONMENT = {
  ...SCREEN_ENV,
  ...SOUND_ENV,
  ...KERNEL_RANDOM_ENV,
  // There is no graphics card, and no proxy.
  WEBKIT_DISABLE_DMABUF_RENDERER: '1',
  WEBKIT_DISABLE_COMPOSITING_MODE: '1',
  WEBKIT_SKIA_ENABLE_CPU_RENDERING: '1',
  GIO_USE_PROXY_RESOLVER: 'dummy',
  GIO_USE_NETWORK_MONITOR: 'base',
  GTK_IM_MODULE: 'gtk-im-context-simple',
};
/** How WebKit prints a message of the console: where, its kind and level, and its text. */
const CONSOLE_LINE =
  /^(?:(\S*?|\[native code\])(?::\d+)*: )?CONSOLE ((?:[A-Z]+ )*?)(LOG|INFO|WARN|ERROR|DEBUG):? ?(.*)$/;
const CHOOSER_MS = 3000;
const MAX_NOTCHES = 1000;

/** WebKitGTK, in a host program of the driver's own: its WebDriver tells of no console, request or download. */
class WebKit implements Engine {
  readonly clipboard: Clipboard;
  readonly pastedFiles = { image: false, most: 0 };
  /** It draws all of a document, on one surface of Cairo's. */
  readonly maxCapturedPixels = 32_767;
  private viewport = USUAL_VIEWPORT;
  private choosers = 0;

  constructor(
    private readonly launch: Launch,
    private readonly child: ChildProcess,
    private readonly rpc: Rpc,
    private readonly screen: Screen,
  ) {
    this.clipboard = screen.clipboard;
    const { listener } = launch;
    rpc.on<WebKitEvent>('event', (event) => {
      if (event[0] === 'heard') return screen.heard(event[1] as Heard);
      if (event[0] !== 'chooser') return Reflect.apply(listener[event[0]], listener, event.slice(1));
      this.choosers++;
      listener.chooser(event[1], { multiple: event[2], give: (paths) => this.call('choose', event[1], paths) });
    });
  }

  newPage = (): Promise<string> => this.call('open');
  closePage = (page: string): Promise<unknown> => this.call('close', page);
  kill = (page: string): Promise<unknown> => this.call('kill', page);
  activate = (page: string): Promise<unknown> => this.call('activate', page);
  describe = (page: string): ReturnType<Engine['describe']> => this.call('describe', page);
  navigate = (page: string, url: string): Promise<unknown> => this.call('navigate', page, url);
  traverse = (page: string, delta: number): Promise<boolean> => this.call('traverse', page, delta);
  reload = (page: string): Promise<unknown> => this.call('reload', page);
  stop = (page: string): Promise<unknown> => this.call('stop', page);
  answer: Engine['answer'] = (page, accept, text) => this.call('answer', page, accept, text ?? null);
  inHelper: Engine['inHelper'] = ({ page, frame }, expression) =>
    this.call('evaluate', page, frame ?? null, true, expression);
  inPage: Engine['inPage'] = (page, expression) => this.call('evaluate', page, null, false, expression);
  capture: Engine['capture'] = (page, shot) => this.call('capture', page, shot);
  watch = (_page: string, changed: () => void): (() => void) => this.screen.watch(changed);
  caughtUp = (): Promise<void> => this.screen.caughtUp();

  setViewport(size: Size): Promise<unknown> {
    this.viewport = size;
    return this.call('resize', size);
  }

  async frameIn(frame: FrameId, ref: number): Promise<string | undefined> {
    return (
      (await this.inHelper(frame, `${FRAME_QUESTION}(${HELPER}.element(${ref}), ${500 * this.launch.pace()})`)) ||
      undefined
    );
  }

  /** WebKit takes files only through its chooser, which a script can open in the top frame alone. That hands them down. */
  async setFiles({ page, frame }: FrameId, ref: number, paths: string[]): Promise<unknown> {
    const before = this.choosers;
    const input = frame ? `${FILE_COURIER}(${JSON.stringify(frame)}, ${ref})` : `${HELPER}.element(${ref})`;
    await this.inHelper({ page }, `${input}.showPicker()`);
    await poll(() => this.choosers !== before, CHOOSER_MS * this.launch.pace(), 10);
    return this.call('choose', page, paths);
  }

  async pointer(_page: string, input: PointerInput, held: Held): Promise<void> {
    await this.screen.pointer(input, held);
    if (input.type !== 'wheel') return;
    // A notch scrolls by the size of the view, to the power of two thirds.
    const notches = (pixels: number, side: number): number =>
      Math.sign(pixels) * Math.min(MAX_NOTCHES, Math.max(1, Math.round(Math.abs(pixels) / side ** (2 / 3))));
    this.screen.turn({ x: notches(input.by.x, this.viewport.width), y: notches(input.by.y, this.viewport.height) });
  }

  async key(page: string, type: 'down' | 'up', key: Key, { modifiers }: Held): Promise<unknown> {
    if (key.keysym !== 0) return this.screen.key(type, key);
    return type === 'down' && modifiers.every((name) => name === 'Shift') && this.insertText(page, key.key);
  }

  async insertText(page: string, text: string): Promise<unknown> {
    await this.screen.caughtUp();
    return this.call('insertText', page, text);
  }

  /** A new network process reads the system's CAs, which the agent has added to. */
  async renew(): Promise<void> {
    killChildren(this.child, /WebKit(Network|Web|GPU)Process/);
  }

  private call<Method extends keyof WebKitApi>(
    method: Method,
    ...args: Parameters<WebKitApi[Method]>
  ): Promise<Awaited<ReturnType<WebKitApi[Method]>>> {
    return this.rpc.send(method, args);
  }
}

export async function launchWebKit(launch: Launch): Promise<Engine> {
  const { host, listener } = launch;
  const screen = await Screen.open(launch);
  const args = ['-m', `${host.folder}/browser-webkit.js`, `${host.folder}/browser-webkit-frame.js`, DOWNLOADS];
  const child = host.spawn('gjs', args, { env: ENVIRONMENT, stdio: ['pipe', 'pipe', 'pipe', 'pipe'] });
  // Its end is told by its exit.
  const input = child.stdin?.on('error', () => {});
  const rpc = new Rpc((text) => input?.write(`${text}\n`));
  rpc.readFrom(child.stdio[3] as Readable, '\n');
  for (const stream of [child.stdout, child.stderr]) {
    createInterface({ input: stream as Readable }).on('line', (line) => {
      const [, url, kind, level, text = ''] = CONSOLE_LINE.exec(line) ?? [];
      // It says so of the driver's own script.
      if (text.startsWith('Blocked script execution in')) return;
      if (level)
        listener.console(undefined, level.toLowerCase(), kind === 'NETWORK ' && url ? `${text} (${url})` : text);
    });
  }
  onExit(child, () => {
    listener.exited();
    rpc.end();
  });
  const engine = new WebKit(launch, child, rpc, screen);
  await engine.setViewport(USUAL_VIEWPORT);
  await screen.focus();
  return engine;
}
