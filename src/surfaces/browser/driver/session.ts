import { EventEmitter, once } from 'node:events';
import pLimit from 'p-limit';
import { type Size, USUAL_VIEWPORT } from '../../shared/picture/measures.js';
import type { DriverHost } from '../../../plugin/guest-side.js';
import { Fault } from '../fault.js';
import type { News } from '../replies.js';
import { Documents } from './documents.js';
import type { Engine, EngineListener, Launch } from './engine.js';
import { InputDevices } from './input-devices.js';
import { Journal } from './journal.js';
import { Tab } from './tab.js';

const MAX_TABS = 50;
const DIALOG_CHARS = 1000;

type Mishap = News['mishaps'][number];

/** The running browser: its tabs, and how it is brought back when a page or all of it is lost. */
export class Session {
  readonly journal = new Journal();
  readonly devices = new InputDevices(this);
  /** Emits `change` when a tab, a dialog or the viewport does, and `step` or `input` as the page is used. */
  readonly events = new EventEmitter().setMaxListeners(0);
  /** Steps take turns, since they share one pointer and one focus. */
  readonly inTurn = pLimit(1);
  documents = new Documents();
  mishaps: Mishap[] = [];
  /** The active one is last. */
  tabs: Tab[] = [];
  viewport: Size = USUAL_VIEWPORT;
  pace = 1;
  /** How many viewers have input that the page has yet to get. */
  busyViewers = 0;
  /** How many steps have their turn, or wait for it. */
  busySteps = 0;
  /** When a step last began or ended, or a viewer's input came, by `performance.now`. */
  usedAt: number | undefined;
  private readonly recovery = pLimit(1);
  private running: Engine | undefined;
  private certificates: string[] | undefined;
  private suspended: Tab | undefined;
  private lastNumber = 0;

  constructor(
    readonly host: DriverHost,
    private readonly launch: (launch: Launch) => Promise<Engine>,
  ) {}

  get engine(): Engine {
    if (!this.running) throw new Fault('exited');
    return this.running;
  }

  /** The active tab, if it has a page now. Asking starts and revives nothing. */
  get shown(): Tab | undefined {
    const tab = this.tabs.at(-1);
    return this.running && tab !== this.suspended && !tab?.ended ? tab : undefined;
  }

  /** The active tab, once the browser runs and has one. A suspended page is left so for a caller that will navigate it. */
  ready(navigates = false): Promise<Tab> {
    return this.recovery(async () => {
      if (!this.running) await this.start();
      if (this.suspended && !navigates) await this.revive(this.suspended);
      const lost = this.tabs.filter(({ ended }) => ended);
      for (const tab of lost) await this.replace(tab);
      return this.tabs.at(-1) ?? (await this.openTab());
    });
  }

  /** Spares a rig the blank page of a new tab, which takes an emulated browser seconds. */
  async suspend(): Promise<void> {
    const tab = await this.ready();
    await this.engine.suspend?.(tab.page);
    if (this.engine.suspend) this.suspended = tab;
  }

  /** Leaves nothing of the template's past: one blank tab, in a new process. */
  async begin(certificates: string[]): Promise<void> {
    this.certificates = certificates;
    this.documents = new Documents();
    this.usedAt = undefined;
    if (this.suspended) await this.engine.renew(certificates);
    else if (this.running) await this.renew();
    const tab = await this.ready(true);
    this.lastNumber = tab.number = 1;
  }

  noteUse(kind: 'step' | 'input'): void {
    this.usedAt = performance.now();
    this.events.emit(kind);
  }

  async openTab(): Promise<Tab> {
    if (this.tabs.length >= MAX_TABS) throw new Fault('many_tabs');
    const tab = this.tabOf(await this.engine.newPage());
    if (!tab) throw new Fault('tab_closed');
    await this.select(tab);
    return tab;
  }

  async select(tab: Tab): Promise<void> {
    this.tabs = [...this.tabs.filter((each) => each !== tab), tab];
    await this.engine.activate(tab.page);
    this.events.emit('change');
  }

  async closeTab(tab: Tab): Promise<void> {
    // A browser ends with its last tab.
    if (this.tabs.length === 1) await this.openTab();
    this.forget(tab);
    await this.engine.closePage(tab.page);
  }

  async resize(size: Size): Promise<void> {
    if (size.width === this.viewport.width && size.height === this.viewport.height) return;
    this.viewport = size;
    await this.engine.setViewport(size);
    this.events.emit('change');
  }

  /** Gives up a page. Its tab gets a blank one. */
  lose(tab: Tab, why: 'crashed' | 'hung'): void {
    if (tab.ended) return;
    tab.end(why);
    this.mishaps.push(why);
    // If this fails, the next step tries again and says why.
    this.ready().catch(() => {});
  }

  async describe(tab: Tab): Promise<News['page']> {
    const { url, title } = await this.engine.describe(tab.page).catch(() => ({ url: tab.url, title: '' }));
    // Some engines give the address that is asked for, which may never come.
    if (url && !tab.ended && tab.phase !== 'asked') tab.url = url;
    return {
      tab: tab.number,
      url: tab.url.slice(0, 1000),
      title: title.slice(0, 200),
      active: tab === this.tabs.at(-1),
    };
  }

  listTabs(): Promise<News['page'][]> {
    return Promise.all(this.tabs.toSorted((a, b) => a.number - b.number).map((tab) => this.describe(tab)));
  }

  private async start(): Promise<void> {
    this.running = await this.launch({ host: this.host, listener: this.listener(), pace: () => this.pace });
    await this.running.setViewport(this.viewport);
    await this.renew();
  }

  private async revive(tab: Tab): Promise<void> {
    await this.engine.navigate(tab.page, 'about:blank');
    while (tab.phase !== 'idle' && !tab.ended) await once(this.events, 'change');
  }

  private async renew(): Promise<void> {
    const old = this.tabs.splice(0);
    if (this.certificates) await this.engine.renew(this.certificates);
    await this.openTab();
    await Promise.all(old.map(({ page }) => this.engine.closePage(page)));
  }

  private async replace(old: Tab): Promise<void> {
    const active = this.tabs.at(-1);
    const { url } = old;
    await this.engine.kill(old.page).catch(() => {}); // It may have ended by itself.
    this.tabs = this.tabs.filter((each) => each !== old);
    const fresh = await this.openTab();
    this.lastNumber--;
    Object.assign(fresh, { number: old.number, lostUrl: /^https?:/.test(url) ? url : old.lostUrl });
    await this.engine.closePage(old.page).catch(() => {});
    if (active && active !== old) await this.select(active);
  }

  private tabOf(page: string | undefined): Tab | undefined {
    return this.tabs.find((tab) => tab.page === page);
  }

  private forget(tab: Tab): void {
    tab.end('tab_closed');
    this.tabs = this.tabs.filter((each) => each !== tab);
    const active = this.tabs.at(-1);
    // It may be closing too.
    if (active) this.select(active).catch(() => {});
  }

  private listener(): EngineListener {
    const on =
      <Rest extends unknown[]>(handle: (tab: Tab, ...rest: Rest) => unknown, changes = true) =>
      (page: string, ...rest: Rest): void => {
        const tab = this.tabOf(page);
        if (tab) handle(tab, ...rest);
        if (tab && changes) this.events.emit('change');
      };
    return {
      opened: (page) => {
        if (this.tabs.length >= MAX_TABS) return void this.running?.closePage(page).catch(() => {});
        const tab = new Tab(++this.lastNumber, page);
        this.tabs.push(tab);
        // It may have closed at once.
        if (this.running) this.select(tab).catch(() => {});
      },
      closed: on((tab) => this.forget(tab)),
      crashed: on((tab) => this.lose(tab, 'crashed')),
      progress: on((tab, phase, failure) => {
        if (tab === this.suspended && phase === 'asked') this.suspended = undefined;
        tab.progress(phase, failure);
      }),
      dialog: on((tab, dialog) =>
        tab.setDialog(dialog && { ...dialog, message: dialog.message.slice(0, DIALOG_CHARS) }),
      ),
      chooser: on((tab, chooser) => (tab.chooser = chooser), false),
      console: (page, level, text) =>
        this.journal.log((this.tabOf(page) ?? this.tabs.at(-1))?.number ?? 0, level, text),
      request: on((tab, id, method, url) => this.journal.requested(tab.number, id, method, url), false),
      response: (id, outcome, ended) => this.journal.answered(id, outcome, ended),
      exited: () => {
        if (this.running) this.mishaps.push('exited');
        this.running = this.suspended = undefined;
        for (const tab of this.tabs.splice(0)) tab.end('exited');
        this.events.emit('change');
      },
    };
  }
}
