import type { ChildProcess } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import type { Protocol } from 'devtools-protocol/types/protocol.js';
import { killChildren, onExit, run } from '../../../shared/driver/programs.js';
import { KERNEL_RANDOM_ENV } from '../../../shared/driver/quiet-browsers.js';
import { SOUND_ENV } from '../../../shared/driver/sound.js';
import { type Key, MODIFIERS } from '../../../shared/picture/keys.js';
import type { Size } from '../../../shared/picture/measures.js';
import { HELPER, type Point } from '../../page-api.js';
import { CHROMIUM, DOWNLOADS } from '../../wire.js';
import type { Engine, FrameId, Held, Launch, PointerInput } from '../engine.js';
import { ifInstalled } from '../optional.js';
import { Rpc } from '../rpc.js';
import type { Cdp, Command, Params, Result } from './cdp.js';
import { ChromiumClipboard } from './clipboard.js';
import { FLAGS, POLICIES, PROFILE } from './flags.js';
import { Pages, SCRATCH_URL } from './pages.js';

const CERTIFICATES = '/root/.pki/nssdb';
const RECHECK_MS = 200;
const BUTTON_BITS = { left: 1, right: 2, middle: 4 };
const MOUSE_TYPES = { move: 'mouseMoved', down: 'mousePressed', up: 'mouseReleased', wheel: 'mouseWheel' } as const;

const bitsOf = ({ modifiers }: Held): number => modifiers.reduce((sum, name) => sum + 2 ** MODIFIERS.indexOf(name), 0);

/** Chromium, over the DevTools protocol on a pipe. */
class Chromium implements Engine {
  readonly offersPictures = true;
  readonly pastedFiles = { image: true, most: 0 };
  readonly clipboard = new ChromiumClipboard({
    open: (url) => this.openScratch(url),
    evaluate: (page, expression) => this.inPage(page, expression),
    command: (page, name) => this.send(page, 'Input.dispatchKeyEvent', { type: 'rawKeyDown', commands: [name] }),
  });
  private readonly pages: Pages;

  constructor(
    private readonly launch: Launch,
    private readonly child: ChildProcess,
    private readonly cdp: Cdp,
  ) {
    this.pages = new Pages(cdp, launch.listener);
  }

  async newPage(url = 'about:blank'): Promise<string> {
    const { targetId } = await this.cdp.send('Target.createTarget', {
      url,
      newWindow: url === SCRATCH_URL || undefined,
    });
    await this.pages.get(targetId).ready;
    return targetId;
  }

  closePage = (targetId: string): Promise<unknown> => this.cdp.send('Target.closeTarget', { targetId });
  kill = async (page: string): Promise<void> => this.cdp.post('Page.crash', {}, this.pages.get(page).session);
  activate = (targetId: string): Promise<unknown> => this.cdp.send('Target.activateTarget', { targetId });
  reload = (page: string): Promise<unknown> => this.send(page, 'Page.reload', {});
  stop = (page: string): Promise<unknown> => this.send(page, 'Page.stopLoading', {});
  insertText = (page: string, text: string): Promise<unknown> => this.send(page, 'Input.insertText', { text });

  async describe(targetId: string): Promise<{ url: string; title: string }> {
    const { url, title } = (await this.cdp.send('Target.getTargetInfo', { targetId })).targetInfo;
    // A page without a title is called by its address.
    return {
      url,
      title: [url, url.replace(/^\w+:\/\//, '').replace(/^([^/]*)\/$/, '$1')].includes(title) ? '' : title,
    };
  }

  async navigate(page: string, url: string): Promise<void> {
    const { listener } = this.launch;
    const state = Object.assign(this.pages.get(page), {
      shownFailure: undefined,
      suspended: undefined,
      awaitsDocument: true as boolean,
    });
    const own = ++state.navigations;
    const endsHere = (failure?: string): void => {
      if (state.navigations !== own) return;
      state.awaitsDocument = false;
      listener.progress(page, 'idle', failure);
    };
    listener.progress(page, 'asked');
    // It answers only once the site has. After any failure but an abort, an error page is still to come.
    this.send(page, 'Page.navigate', { url }).then(
      ({ errorText, loaderId }) => (errorText ? errorText === 'net::ERR_ABORTED' : !loaderId) && endsHere(),
      (error: Error) => endsHere(error.message),
    );
  }

  async traverse(page: string, delta: number): Promise<boolean> {
    const { currentIndex, entries } = await this.send(page, 'Page.getNavigationHistory', {});
    const entry = entries[currentIndex + delta];
    if (!entry || entry.url === 'about:blank') return false;
    await this.send(page, 'Page.navigateToHistoryEntry', { entryId: entry.id });
    return true;
  }

  answer(page: string, accept: boolean, text: string | undefined): Promise<unknown> {
    return this.send(page, 'Page.handleJavaScriptDialog', {
      accept,
      promptText: text ?? this.pages.get(page).dialogDefault,
    });
  }

  async inHelper(frame: FrameId, expression: string): Promise<string | undefined> {
    return (await this.evaluate(frame.page, { expression, uniqueContextId: await this.worldOf(frame) })).value;
  }

  async inPage(page: string, expression: string): Promise<string | undefined> {
    return (await this.evaluate(page, { expression, userGesture: true })).value;
  }

  async frameIn(frame: FrameId, ref: number): Promise<string | undefined> {
    const { node } = await this.withElement(frame, ref, (objectId) =>
      this.send(frame.page, 'DOM.describeNode', { objectId }),
    );
    return node.frameId;
  }

  setFiles(frame: FrameId, ref: number, files: string[]): Promise<unknown> {
    return this.withElement(frame, ref, (objectId) =>
      this.send(frame.page, 'DOM.setFileInputFiles', { objectId, files }),
    );
  }

  pointer(page: string, input: PointerInput, held: Held): Promise<unknown> {
    return this.send(page, 'Input.dispatchMouseEvent', {
      type: MOUSE_TYPES[input.type],
      x: input.x,
      y: input.y,
      modifiers: bitsOf(held),
      buttons: held.buttons.reduce((sum, button) => sum + BUTTON_BITS[button], 0),
      button: 'button' in input ? input.button : (held.buttons[0] ?? 'none'),
      clickCount: 'count' in input ? input.count : 0,
      ...(input.type === 'wheel' && { deltaX: input.by.x, deltaY: input.by.y }),
    });
  }

  key(page: string, type: 'down' | 'up', { key, code, keyCode, webDriver }: Key, held: Held): Promise<unknown> {
    const types = type === 'down' && held.modifiers.every((name) => name === 'Shift');
    const text = !types ? undefined : key === 'Enter' ? '\r' : key === webDriver ? key : undefined;
    return this.send(page, 'Input.dispatchKeyEvent', {
      type: type === 'up' ? 'keyUp' : text ? 'keyDown' : 'rawKeyDown',
      modifiers: bitsOf(held),
      key,
      code,
      text,
      windowsVirtualKeyCode: keyCode,
      location: MODIFIERS.includes(key) ? 1 : 0,
    });
  }

  closePopUp(page: string): Promise<unknown> {
    return this.send(page, 'Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Escape', windowsVirtualKeyCode: 27 });
  }

  async drop(page: string, point: Point, files: string[]): Promise<void> {
    const data = { items: [], files, dragOperationsMask: 1 };
    for (const type of ['dragEnter', 'dragOver', 'drop'] as const)
      await this.send(page, 'Input.dispatchDragEvent', { type, ...point, data });
  }

  async setViewport(size: Size): Promise<void> {
    this.pages.viewport = size;
    // A page that a dialog blocks takes its size afterwards.
    for (const page of this.pages.all()) this.pages.fit(page).catch(() => {});
  }

  async capture(page: string, { part, scale, quality }: Parameters<Engine['capture']>[1]): Promise<string> {
    const view =
      part || scale === 1 ? undefined : (await this.send(page, 'Page.getLayoutMetrics', {})).cssVisualViewport;
    const { viewport } = this.pages;
    const box = view && viewport ? { x: view.pageX, y: view.pageY, ...viewport } : part;
    const { data } = await this.send(page, 'Page.captureScreenshot', {
      format: 'jpeg',
      quality,
      clip: box && { ...box, scale },
      captureBeyondViewport: part !== undefined && !part.inView,
    });
    return data;
  }

  watch(page: string, changed: (take?: () => string) => void): () => void {
    const { session } = this.pages.get(page);
    // Chromium encodes no more frames until these are acknowledged, which they are when a viewer takes one.
    const owed: number[] = [];
    let recheck: NodeJS.Timeout | undefined;
    this.cdp.on('Page.screencastFrame', ({ data, sessionId }, from) => {
      if (from !== session) return;
      owed.push(sessionId);
      clearTimeout(recheck);
      changed(() => {
        // What it left out meanwhile may have been the last change.
        if (owed.length > 1) recheck = setTimeout(changed, RECHECK_MS * this.launch.pace());
        for (const each of owed.splice(0)) this.cdp.post('Page.screencastFrameAck', { sessionId: each }, session);
        return data;
      });
    });
    const { width: maxWidth, height: maxHeight } = this.pages.viewport ?? {};
    this.cdp.post('Page.startScreencast', { format: 'jpeg', quality: 80, maxWidth, maxHeight }, session);
    return () => {
      clearTimeout(recheck);
      this.cdp.on('Page.screencastFrame', () => {});
      this.cdp.post('Page.stopScreencast', {}, session);
    };
  }

  suspend(page: string): Promise<void> {
    return new Promise((resolve) => {
      this.pages.get(page).suspended = resolve;
      killChildren(this.child, /--type=renderer/);
    });
  }

  async renew(certificates: string[]): Promise<void> {
    for (const [index, pem] of certificates.entries()) writeFileSync(`/tmp/ca-${index}.pem`, pem);
    writeFileSync(
      '/tmp/ca-batch',
      certificates.map((_, index) => `-A -t C,, -n ca-${index} -i /tmp/ca-${index}.pem\n`).join(''),
    );
    await ifInstalled(run(this.launch.host, ['certutil', '-d', `sql:${CERTIFICATES}`, '-B', '-i', '/tmp/ca-batch']));
  }

  private async send<Name extends Command>(page: string, method: Name, params: Params<Name>): Promise<Result<Name>> {
    return this.cdp.send(method, params, this.pages.get(page).session);
  }

  private async evaluate(page: string, params: Params<'Runtime.evaluate'>): Promise<Protocol.Runtime.RemoteObject> {
    const { result, exceptionDetails } = await this.send(page, 'Runtime.evaluate', { awaitPromise: true, ...params });
    if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
    return result;
  }

  private async worldOf({ page, frame = page }: FrameId): Promise<string> {
    const { worlds } = this.pages.get(page);
    if (!worlds.has(frame)) await this.send(page, 'Page.createIsolatedWorld', { frameId: frame, worldName: HELPER });
    const world = worlds.get(frame);
    if (world === undefined) throw new Error('The frame is being replaced.');
    return world;
  }

  private async withElement<T>(frame: FrameId, ref: number, use: (objectId: string) => Promise<T>): Promise<T> {
    const { objectId = '' } = await this.evaluate(frame.page, {
      expression: `${HELPER}.element(${ref})`,
      uniqueContextId: await this.worldOf(frame),
    });
    const result = await use(objectId);
    this.cdp.post('Runtime.releaseObject', { objectId }, this.pages.get(frame.page).session);
    return result;
  }

  private async openScratch(url: string): Promise<string> {
    const page = await this.newPage(SCRATCH_URL);
    await this.send(page, 'Page.navigate', { url });
    return page;
  }
}

export async function launchChromium(launch: Launch): Promise<Engine> {
  const { host, listener } = launch;
  mkdirSync('/etc/chromium/policies/managed', { recursive: true });
  writeFileSync('/etc/chromium/policies/managed/rigyard.json', JSON.stringify(POLICIES));
  if (mkdirSync(CERTIFICATES, { recursive: true }))
    await ifInstalled(run(host, ['certutil', '-d', `sql:${CERTIFICATES}`, '-N', '--empty-password']));
  // The lock names the host that made it. In a copy of that machine, Chromium would take the profile to be in use elsewhere.
  rmSync(`${PROFILE}/SingletonLock`, { force: true });
  const child = host.spawn(CHROMIUM, FLAGS, {
    env: { ...SOUND_ENV, ...KERNEL_RANDOM_ENV, HOME: '/root' },
    stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'],
  });
  // Its end is told by its exit.
  const input = (child.stdio[3] as Writable).on('error', () => {});
  const output = (child.stdio[4] as Readable).on('error', () => {});
  const rpc = new Rpc((text) => input.write(`${text}\0`));
  rpc.readFrom(output, '\0');
  onExit(child, () => {
    listener.exited();
    rpc.end();
  });
  const cdp: Cdp = rpc;
  const engine = new Chromium(launch, child, cdp);
  await cdp.send('Target.setAutoAttach', {
    autoAttach: true,
    waitForDebuggerOnStart: true,
    flatten: true,
    filter: [{ type: 'page' }],
  });
  await cdp.send('Browser.setDownloadBehavior', { behavior: 'allow', downloadPath: DOWNLOADS });
  return engine;
}
