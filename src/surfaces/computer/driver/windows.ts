import { setTimeout as sleep } from 'node:timers/promises';
import { eventMask, type XEvent } from 'x11';
import { numbersIn, type XServer } from '../../shared/driver/x-server.js';
import type { Box } from '../../shared/picture/measures.js';
import { MAX_TITLE_CHARS, MAX_WINDOWS } from '../limits.js';

const TERMINAL = /term|konsole|console|rxvt|kitty|alacritty|tilix|ptyxis/i;
/** A program that is busy or hung is not waited for any longer. */
const ANSWER_MS = 2000;
const ASK_AGAIN_MS = 50;
/** For a program that cannot be asked whether it has had its input. */
const GUESS_MS = 100;
/** A request that comes from a task bar is obeyed, where a program's own may not be. */
const FROM_PAGER = 2;
/** All four are given, and the place is that of the frame's top left corner. */
const PLACE_AND_SIZE = (FROM_PAGER << 12) | 0xf00 | 1;

interface Titled {
  app: string;
  title: string;
}

/** The windows, as any window manager tells of them. */
export class Windows {
  private readonly probe: number;
  private pings = 0;
  private managerAnswers = false;

  constructor(
    private readonly x: XServer,
    private readonly pace: () => number,
  ) {
    this.probe = x.client.AllocID();
    x.client.CreateWindow(this.probe, x.root, 0, 0, 1, 1);
    x.client.ChangeWindowAttributes(this.probe, { eventMask: eventMask.PropertyChange });
  }

  async ids(): Promise<number[]> {
    return (await this.numbers(this.x.root, '_NET_CLIENT_LIST')).slice(0, MAX_WINDOWS);
  }

  async active(): Promise<number> {
    return (await this.numbers(this.x.root, '_NET_ACTIVE_WINDOW'))[0] ?? 0;
  }

  async isManaged(): Promise<boolean> {
    return (await this.numbers(this.x.root, '_NET_SUPPORTING_WM_CHECK')).length > 0;
  }

  async namesOf(window: number): Promise<Titled> {
    const [kind, title, plain] = await Promise.all(
      ['WM_CLASS', '_NET_WM_NAME', 'WM_NAME'].map((name) => this.x.property(window, name)),
    );
    return {
      app: (String(kind).split('\0')[1] ?? '').slice(0, MAX_TITLE_CHARS),
      title: (String(title) || (plain?.toString('latin1') ?? '')).slice(0, MAX_TITLE_CHARS),
    };
  }

  /** In a terminal Ctrl+C and Ctrl+V belong to the shell. */
  async focused(): Promise<Titled & { terminal: boolean }> {
    const names = await this.namesOf(await this.active());
    return { ...names, terminal: TERMINAL.test(names.app) };
  }

  async isInDialog(): Promise<boolean> {
    return this.lists(await this.active(), '_NET_WM_WINDOW_TYPE', '_NET_WM_WINDOW_TYPE_DIALOG');
  }

  /** Undefined if it has closed. */
  async placeOf(window: number): Promise<(Box & { minimized: boolean }) | undefined> {
    const { x } = this;
    return Promise.all([
      x.ask<{ width: number; height: number }>((done) => x.client.GetGeometry(window, done)),
      x.ask<{ destX: number; destY: number }>((done) => x.client.TranslateCoordinates(window, x.root, 0, 0, done)),
      this.lists(window, '_NET_WM_STATE', '_NET_WM_STATE_HIDDEN'),
    ]).then(
      ([{ width, height }, { destX, destY }, minimized]) => ({ x: destX, y: destY, width, height, minimized }),
      () => undefined,
    );
  }

  focus = (window: number): Promise<void> => this.request(window, '_NET_ACTIVE_WINDOW', [FROM_PAGER]);
  close = (window: number): Promise<void> => this.request(window, '_NET_CLOSE_WINDOW', [0, FROM_PAGER]);

  /** Brings a window that a smaller screen has cut off back into sight. */
  async fit(window: number): Promise<void> {
    const [place, [left = 0, right = 0, top = 0, bottom = 0], [areaX = 0, areaY = 0, areaWidth, areaHeight]] =
      await Promise.all([
        this.placeOf(window),
        this.numbers(window, '_NET_FRAME_EXTENTS'),
        this.numbers(this.x.root, '_NET_WORKAREA'),
      ]);
    if (!place || !areaWidth || !areaHeight) return;
    const roomX = areaWidth - left - right;
    const roomY = areaHeight - top - bottom;
    const width = Math.min(place.width, roomX);
    const height = Math.min(place.height, roomY);
    const x = Math.min(place.x - left, areaX + roomX - width);
    const y = Math.min(place.y - top, areaY + roomY - height);
    const fits = x + left === place.x && y + top === place.y && width === place.width && height === place.height;
    if (fits || (await this.lists(window, '_NET_WM_STATE', '_NET_WM_STATE_FULLSCREEN'))) return;
    await this.request(window, '_NET_MOVERESIZE_WINDOW', [
      PLACE_AND_SIZE,
      Math.max(0, x),
      Math.max(0, y),
      width,
      height,
    ]);
  }

  /** Waits until the window manager next begins to start over. */
  async managerRestart(): Promise<void> {
    const { x } = this;
    const supported = await x.atom('_NET_SUPPORTED');
    await x.next(({ wid, atom }) => wid === x.root && atom === supported, ANSWER_MS * this.pace());
  }

  /** Waits until the window manager has had all input so far, and so has moved the focus. One that is starting drops requests. */
  async managerCaughtUp({ starting = false } = {}): Promise<void> {
    const { x, probe } = this;
    this.managerAnswers ||= await this.lists(x.root, '_NET_SUPPORTED', '_NET_REQUEST_FRAME_EXTENTS');
    if (!this.managerAnswers) return;
    const answer = x.next(({ name, wid }) => name === 'PropertyNotify' && wid === probe, ANSWER_MS * this.pace());
    const ask = (): Promise<void> => this.request(probe, '_NET_REQUEST_FRAME_EXTENTS', []);
    await ask();
    const asking = starting ? setInterval(() => void ask(), ASK_AGAIN_MS * this.pace()) : undefined;
    this.managerAnswers = (await answer) !== undefined;
    clearInterval(asking);
  }

  /** The same for the program that has the keyboard. It answers a ping only after the events that came before. */
  async caughtUp(): Promise<void> {
    const { x } = this;
    await this.managerCaughtUp();
    const window = await this.active();
    if (window === 0) return;
    const [protocols, ping, active] = await Promise.all([
      x.atom('WM_PROTOCOLS'),
      x.atom('_NET_WM_PING'),
      x.atom('_NET_ACTIVE_WINDOW'),
    ]);
    const mark = ++this.pings;
    const isAnswer = ({ message_type, data, atom }: XEvent): boolean =>
      atom === active || (message_type === protocols && data?.[0] === ping && data[1] === mark);
    if (!(await this.lists(window, 'WM_PROTOCOLS', '_NET_WM_PING'))) return sleep(GUESS_MS * this.pace());
    const answer = x.next(isAnswer, ANSWER_MS * this.pace());
    const message = { name: 'ClientMessage', format: 32, wid: window, message_type: protocols };
    x.client.SendEvent(window, 0, 0, { ...message, data: [ping, mark, window] });
    // One that has lost the keyboard meanwhile may have closed.
    if ((await this.active()) === window) await answer;
  }

  private async numbers(window: number, name: string): Promise<number[]> {
    return numbersIn(await this.x.property(window, name));
  }

  private async lists(window: number, property: string, item: string): Promise<boolean> {
    return (await this.numbers(window, property)).includes(await this.x.atom(item));
  }

  private async request(wid: number, name: string, data: number[]): Promise<void> {
    const { x } = this;
    const message = { name: 'ClientMessage', format: 32, wid, message_type: await x.atom(name), data };
    x.client.SendEvent(x.root, 0, eventMask.SubstructureRedirect | eventMask.SubstructureNotify, message);
  }
}
