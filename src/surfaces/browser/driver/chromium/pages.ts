import type { Protocol } from 'devtools-protocol/types/protocol.js';
import type { Size } from '../../../shared/picture/measures.js';
import { HELPER } from '../../page-api.js';
import { consoleText, SILENT_METHODS } from '../console-text.js';
import type { EngineListener } from '../engine.js';
import type { Cdp, EventData, EventName } from './cdp.js';

/** The address of a page that is the driver's own, and no tab. */
export const SCRATCH_URL = 'about:blank#scratch';

interface Page {
  /** The target's id, which is its top frame's too. */
  id: string;
  session: string;
  /** The helper's world in each frame. */
  worlds: Map<string, string>;
  ready: Promise<unknown>;
  dialogDefault?: string;
  /** How many the driver has started, and whether the last has yet to bring a document. */
  navigations: number;
  awaitsDocument?: boolean;
  /** Set while it has no process, on purpose. It is called when the process has gone. */
  suspended?: () => void;
  /** Why the last document did not come, and the same while its error page is shown. */
  lastFailure?: string;
  shownFailure?: string;
}

function shown({ type, subtype, value, description, preview }: Protocol.Runtime.RemoteObject): string {
  if (type === 'string') return String(value);
  if (!preview || (subtype && subtype !== 'array'))
    return description ?? (type === 'undefined' ? type : JSON.stringify(value));
  const parts = preview.properties.map(
    (each) => (subtype ? '' : `${each.name}: `) + (each.type === 'string' ? JSON.stringify(each.value) : each.value),
  );
  const inside = [...parts, ...(preview.overflow ? ['…'] : [])].join(', ');
  return subtype ? `[${inside}]` : `{${inside}}`;
}

/** Attaches to each page as it opens, and passes on what happens in it. */
export class Pages {
  viewport: Size | undefined;
  private readonly byId = new Map<string, Page>();
  private readonly bySession = new Map<string, Page>();

  constructor(
    private readonly cdp: Cdp,
    private readonly listener: EngineListener,
  ) {
    cdp.on('Target.attachedToTarget', ({ sessionId, targetInfo }) =>
      this.attach(targetInfo.targetId, sessionId, targetInfo.url === SCRATCH_URL),
    );
    cdp.on('Target.detachedFromTarget', ({ sessionId }) => {
      const id = this.bySession.get(sessionId)?.id ?? '';
      this.bySession.delete(sessionId);
      if (this.byId.delete(id)) listener.closed(id);
    });
    this.on('Inspector.targetCrashed', ({ id, suspended }) => (suspended ? suspended() : listener.crashed(id)));
    this.followLoads();
    this.followWorlds();
    this.followPrompts();
    this.followLogs();
  }

  get(id: string): Page {
    const page = this.byId.get(id);
    if (!page) throw new Error('The tab has closed.');
    return page;
  }

  all(): Page[] {
    return [...this.byId.values()];
  }

  /** The window is sized too, or a screencast would be cut to it. */
  async fit({ id, session }: Pick<Page, 'id' | 'session'>): Promise<unknown> {
    if (!this.viewport) return;
    const { width, height } = this.viewport;
    const metrics = { width, height, screenWidth: width, screenHeight: height, deviceScaleFactor: 1, mobile: false };
    const overriding = this.cdp.send('Emulation.setDeviceMetricsOverride', metrics, session);
    const sizing = this.cdp.send('Browser.getWindowForTarget', { targetId: id });
    return Promise.all([
      overriding,
      sizing.then(({ windowId }) => this.cdp.send('Browser.setContentsSize', { windowId, width, height })),
    ]);
  }

  private attach(id: string, session: string, scratch: boolean): void {
    const { cdp } = this;
    // A page that closes at once answers none of them.
    const ready = Promise.allSettled([
      cdp.send('Page.enable', {}, session),
      cdp.send('Runtime.enable', {}, session),
      cdp.send('Log.enable', {}, session),
      cdp.send('Network.enable', { maxTotalBufferSize: 0, maxResourceBufferSize: 0, maxPostDataSize: 0 }, session),
      cdp.send('Page.setInterceptFileChooserDialog', { enabled: true }, session),
      cdp.send('Emulation.setFocusEmulationEnabled', { enabled: true }, session),
      this.fit({ id, session }),
      cdp.send('Runtime.runIfWaitingForDebugger', {}, session),
    ]);
    const page = { id, session, worlds: new Map(), ready, navigations: 0 };
    this.byId.set(id, page);
    this.bySession.set(session, page);
    if (!scratch) this.listener.opened(id);
  }

  private on<Name extends EventName>(method: Name, handle: (page: Page, params: EventData<Name>) => unknown): void {
    this.cdp.on(method, (params, session) => {
      const page = this.bySession.get(session);
      if (page) handle(page, params);
    });
  }

  private followLoads(): void {
    const { listener } = this;
    this.on('Page.frameStartedLoading', ({ id }, { frameId }) => frameId === id && listener.progress(id, 'asked'));
    this.on(
      'Page.frameStoppedLoading',
      ({ id, shownFailure, awaitsDocument }, { frameId }) =>
        frameId === id && !awaitsDocument && listener.progress(id, 'idle', shownFailure),
    );
    this.on('Page.frameNavigated', (page, { frame }) => {
      if (frame.id !== page.id) return;
      page.awaitsDocument = false;
      page.shownFailure = frame.unreachableUrl ? page.lastFailure : undefined;
      listener.progress(page.id, 'arriving');
    });

    this.on('Network.requestWillBeSent', ({ id }, { requestId, request, redirectResponse }) => {
      if (redirectResponse) listener.response(requestId, redirectResponse.status, true);
      listener.request(id, requestId, request.method, request.url);
    });
    this.on('Network.responseReceived', (_page, { requestId, response }) =>
      listener.response(requestId, response.status, false),
    );
    this.on('Network.loadingFinished', (_page, { requestId }) => listener.response(requestId, undefined, true));
    this.on('Network.loadingFailed', (page, { requestId, errorText, type }) => {
      if (type === 'Document' && errorText !== 'net::ERR_ABORTED') page.lastFailure = errorText;
      listener.response(requestId, errorText === 'net::ERR_INVALID_AUTH_CREDENTIALS' ? 401 : errorText, true);
    });
  }

  private followWorlds(): void {
    this.on(
      'Runtime.executionContextCreated',
      ({ worlds }, { context }) => context.name === HELPER && worlds.set(context.auxData.frameId, context.uniqueId),
    );
    this.on('Runtime.executionContextDestroyed', ({ worlds }, { executionContextUniqueId }) => {
      for (const [frame, world] of worlds) if (world === executionContextUniqueId) worlds.delete(frame);
    });
    this.on('Runtime.executionContextsCleared', ({ worlds }) => worlds.clear());
  }

  private followPrompts(): void {
    const { listener } = this;
    this.on('Page.javascriptDialogOpening', (page, { type, message, defaultPrompt }) => {
      page.dialogDefault = defaultPrompt;
      listener.dialog(page.id, { type, message });
    });
    this.on('Page.javascriptDialogClosed', ({ id }) => listener.dialog(id, undefined));
    this.on('Page.fileChooserOpened', ({ id, session }, { mode, backendNodeId }) =>
      listener.chooser(id, {
        multiple: mode === 'selectMultiple',
        give: (files) => this.cdp.send('DOM.setFileInputFiles', { files, backendNodeId }, session),
      }),
    );
  }

  private followLogs(): void {
    const { listener } = this;
    const levelOf = (type: string): string => ({ warning: 'warn', assert: 'error', verbose: 'debug' })[type] ?? type;
    this.on(
      'Runtime.consoleAPICalled',
      ({ id }, { type, args }) =>
        SILENT_METHODS.includes(type) || listener.console(id, levelOf(type), consoleText(args.map(shown))),
    );
    this.on('Runtime.exceptionThrown', ({ id }, { exceptionDetails: { text, exception } }) =>
      listener.console(id, 'error', exception ? `${text} ${shown(exception)}` : text),
    );
    this.on('Log.entryAdded', ({ id }, { entry: { level, text, url } }) => {
      if (level !== 'verbose') listener.console(id, levelOf(level), url ? `${text} (${url})` : text);
    });
  }
}
