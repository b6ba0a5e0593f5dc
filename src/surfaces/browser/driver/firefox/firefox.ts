import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { WebSocket } from 'ws';
import { firstMatch, killProcess, onExit } from '../../../shared/driver/programs.js';
import { FIREFOX_ENV, KERNEL_RANDOM_ENV } from '../../../shared/driver/quiet-browsers.js';
import { SOUND_ENV } from '../../../shared/driver/sound.js';
import { type Key, MODIFIERS } from '../../../shared/picture/keys.js';
import type { Size } from '../../../shared/picture/measures.js';
import { DRIVER_ADDRESS } from '../../../../plugin/guest-side.js';
import { HELPER, type Point } from '../../page-api.js';
import type { FirefoxApi } from '../../shell-api.js';
import type { Clipboard, Engine, FrameId, Held, Launch, PointerInput } from '../engine.js';
import { Rpc } from '../rpc.js';
import { dropFiles } from '../screen/file-drop.js';
import { SCREEN_ENV, Screen } from '../screen/screen.js';
import { EVENTS, followEvents, type RemoteValue } from './events.js';
import { PREFERENCES } from './preferences.js';

const PROFILE = '/root/profile';
const ENVIRONMENT = {
  ...SCREEN_ENV,
  ...SOUND_ENV,
  ...KERNEL_RANDOM_ENV,
  // It lets the driver script the browser's own window.
  MOZ_REMOTE_ALLOW_SYSTEM_ACCESS: '1',
  ...FIREFOX_ENV,
};

type Evaluated = { type: 'success'; result: RemoteValue } | { type: 'exception'; exceptionDetails: { text: string } };

const channel = (name: string): object => ({ type: 'channel', value: { channel: name } });

/** Stock Firefox, over WebDriver BiDi. The pointer comes from the screen, since BiDi's own cannot drag and drop. */
class Firefox implements Engine {
  readonly clipboard: Clipboard;
  /** It reads only the first of a list of files. */
  readonly pastedFiles = { image: true, most: 1 };

  constructor(
    private readonly launch: Launch,
    private readonly bidi: Rpc,
    private readonly screen: Screen,
    /** The browser's own window. */
    private readonly chrome: string,
  ) {
    this.clipboard = screen.clipboard;
  }

  async newPage(): Promise<string> {
    return (await this.bidi.send<{ context: string }>('browsingContext.create', { type: 'tab' })).context;
  }

  closePage = (page: string): Promise<unknown> => this.inShell('close', page);
  kill = (page: string): Promise<void> =>
    this.inShell('pidOf', page).then((pid) => (pid > 0 ? killProcess(pid) : undefined));
  activate = (page: string): Promise<unknown> => this.inShell('activate', page);
  describe = (page: string): ReturnType<Engine['describe']> => this.inShell('describe', page);
  navigate = (page: string, url: string): Promise<unknown> => this.inShell('navigate', page, url);
  traverse = (page: string, delta: number): Promise<boolean> => this.inShell('traverse', page, delta);
  reload = (page: string): Promise<unknown> => this.inShell('reload', page);
  stop = (page: string): Promise<unknown> => this.inShell('stop', page);
  setViewport = (size: Size): Promise<unknown> => this.inShell('resize', size);
  capture: Engine['capture'] = (page, shot) => this.inShell('capture', page, shot);
  watch = (_page: string, changed: () => void): (() => void) => this.screen.watch(changed);
  caughtUp = (): Promise<void> => this.screen.caughtUp();
  drop = (_page: string, point: Point, paths: string[]): Promise<void> =>
    dropFiles(this.screen, point, paths, this.launch.pace());
  renew = (certificates: string[]): Promise<unknown> => this.inShell('renew', certificates);

  answer(context: string, accept: boolean, userText: string | undefined): Promise<unknown> {
    return this.bidi.send('browsingContext.handleUserPrompt', { context, accept, userText });
  }

  async inHelper(frame: FrameId, expression: string): Promise<string | undefined> {
    return (await this.evaluate(frame, expression)).value as string | undefined;
  }

  async inPage(context: string, expression: string): Promise<string | undefined> {
    const { value } = await this.run('script.evaluate', { target: { context }, expression, userActivation: true });
    return value as string | undefined;
  }

  async frameIn(frame: FrameId, ref: number): Promise<string | undefined> {
    const { value } = await this.evaluate(frame, `${HELPER}.element(${ref}).contentWindow`);
    return (value as { context?: string } | undefined)?.context;
  }

  async setFiles(frame: FrameId, ref: number, files: string[]): Promise<unknown> {
    const { sharedId } = await this.evaluate(frame, `${HELPER}.element(${ref})`);
    return this.bidi.send('input.setFiles', { context: frame.frame ?? frame.page, element: { sharedId }, files });
  }

  async pointer(context: string, input: PointerInput, held: Held): Promise<unknown> {
    await this.screen.pointer(input, held);
    if (input.type !== 'wheel') return;
    const [x, y, deltaX, deltaY] = [input.x, input.y, input.by.x, input.by.y].map(Math.round);
    return this.perform(context, 'wheel', { type: 'scroll', x, y, deltaX, deltaY });
  }

  async key(context: string, type: 'down' | 'up', key: Key): Promise<unknown> {
    await this.screen.caughtUp();
    // The pointer has to carry a modifier too.
    if (MODIFIERS.includes(key.key)) this.screen.hold(type, key);
    return this.perform(context, 'key', { type: type === 'down' ? 'keyDown' : 'keyUp', value: key.webDriver });
  }

  async insertText(page: string, text: string): Promise<unknown> {
    await this.screen.caughtUp();
    // A key that overtook the text would fall into its composition, and be lost.
    this.screen.expect('compositionend');
    await this.inShell('insertText', page, text);
    return this.screen.caughtUp();
  }

  async inShell<Method extends keyof FirefoxApi>(
    method: Method,
    ...args: Parameters<FirefoxApi[Method]>
  ): Promise<Awaited<ReturnType<FirefoxApi[Method]>>> {
    const expression = `(async () => JSON.stringify([await ${HELPER}.${method}(...${JSON.stringify(args)})]))()`;
    return JSON.parse(
      (await this.run('script.evaluate', { target: { context: this.chrome }, expression })).value as string,
    )[0];
  }

  async install(): Promise<void> {
    const [source, early] = ['firefox', 'firefox-frame'].map((name) =>
      readFileSync(`${this.launch.host.folder}/browser-${name}.js`, 'utf8'),
    );
    const functionDeclaration = `(tell) => { ${source}; ${HELPER}.start((...event) => tell(JSON.stringify(event))); }`;
    await this.run('script.callFunction', {
      target: { context: this.chrome },
      functionDeclaration,
      arguments: [channel('shell')],
    });
    await this.bidi.send('script.addPreloadScript', {
      functionDeclaration: `(tell) => { ${early}; early.listenEarly(tell); }`,
      arguments: [channel('heard')],
      sandbox: HELPER,
    });
  }

  private perform(context: string, type: 'key' | 'wheel', action: object): Promise<unknown> {
    return this.bidi.send('input.performActions', { context, actions: [{ type, id: type, actions: [action] }] });
  }

  private evaluate({ page, frame = page }: FrameId, expression: string): Promise<RemoteValue> {
    return this.run('script.evaluate', { target: { context: frame, sandbox: HELPER }, expression });
  }

  private async run(method: string, params: object): Promise<RemoteValue> {
    const reply = await this.bidi.send<Evaluated>(method, { awaitPromise: true, ...params });
    if (reply.type === 'exception') throw new Error(reply.exceptionDetails.text);
    return reply.result;
  }
}

export async function launchFirefox(launch: Launch): Promise<Engine> {
  const { host, listener } = launch;
  const screen = await Screen.open(launch);
  mkdirSync(PROFILE, { recursive: true });
  const lines = Object.entries(PREFERENCES).map((pair) => `user_pref(${JSON.stringify(pair).slice(1, -1)});\n`);
  writeFileSync(`${PROFILE}/user.js`, lines.join(''));
  const flags = ['--profile', PROFILE, '--no-remote', '--remote-debugging-port', '0', 'about:blank'];
  const child = host.spawn('firefox-esr', flags, { env: ENVIRONMENT, stdio: ['ignore', 'ignore', 'pipe'] });
  const address = await firstMatch(child, child.stderr as Readable, /ws:\/\/\S+/);
  const socket = new WebSocket(`${address}/session`, { localAddress: DRIVER_ADDRESS, perMessageDeflate: false });
  const bidi = new Rpc((text) => socket.send(text));
  // Its end is told by its exit.
  socket.on('error', () => {}).on('message', (bytes: Buffer) => bidi.receive(bytes.toString()));
  onExit(child, () => {
    listener.exited();
    bidi.end();
  });
  await once(socket, 'open');
  const unhandledPromptBehavior = { default: 'ignore', beforeUnload: 'ignore', file: 'dismiss' };
  await bidi.send('session.new', { capabilities: { alwaysMatch: { unhandledPromptBehavior } } });
  type Tree = { contexts: { context: string }[] };
  const { contexts } = await bidi.send<Tree>('browsingContext.getTree', { 'moz:scope': 'chrome', maxDepth: 0 });
  const engine = new Firefox(launch, bidi, screen, contexts[0]?.context ?? '');
  followEvents(bidi, listener, screen);
  await bidi.send('session.subscribe', { events: EVENTS });
  await bidi.send('network.addIntercept', { phases: ['authRequired'] });
  await engine.install();
  await screen.focus();
  return engine;
}
