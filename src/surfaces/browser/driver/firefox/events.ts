import type { Heard, ShellEvent } from '../../shell-api.js';
import { consoleText, SILENT_METHODS } from '../console-text.js';
import type { Dialog, EngineListener } from '../engine.js';
import type { Rpc } from '../rpc.js';
import type { Screen } from '../screen/screen.js';

export interface RemoteValue {
  type: string;
  value?: unknown;
  sharedId?: string;
}

export const EVENTS = [
  ...['contextCreated', 'contextDestroyed', 'userPromptOpened', 'userPromptClosed'].map(
    (name) => `browsingContext.${name}`,
  ),
  ...['beforeRequestSent', 'responseStarted', 'responseCompleted', 'fetchError', 'authRequired'].map(
    (name) => `network.${name}`,
  ),
  'log.entryAdded',
  'input.fileDialogOpened',
  'script.message',
];

function shown({ type, value }: RemoteValue, nested = false): string {
  if (type === 'string') return nested ? JSON.stringify(value) : (value as string);
  if (!Array.isArray(value)) return typeof value === 'object' || value === undefined ? type : String(value as number);
  const parts = value.map((each: RemoteValue | [string, RemoteValue]) =>
    Array.isArray(each) ? `${each[0]}: ${shown(each[1], true)}` : shown(each, true),
  );
  return type === 'array' || type === 'set' ? `[${parts.join(', ')}]` : `{${parts.join(', ')}}`;
}

/** Passes on what BiDi and the browser's window report. */
export function followEvents(bidi: Rpc, listener: EngineListener, screen: Screen): void {
  const parents = new Map<string, string>();
  const pageOf = (context: string): string => (parents.has(context) ? pageOf(parents.get(context) ?? '') : context);
  type Context = { context: string; parent?: string | null };
  bidi.on<Context>('browsingContext.contextCreated', ({ context, parent }) => parent && parents.set(context, parent));
  bidi.on<Context>('browsingContext.contextDestroyed', ({ context }) => parents.delete(context));
  bidi.on<Context & Dialog>('browsingContext.userPromptOpened', ({ context, type, message }) =>
    listener.dialog(pageOf(context), { type, message }),
  );
  bidi.on<Context>('browsingContext.userPromptClosed', ({ context }) => listener.dialog(pageOf(context), undefined));
  bidi.on<Context & { multiple: boolean; element?: RemoteValue }>(
    'input.fileDialogOpened',
    ({ context, multiple, element }) =>
      listener.chooser(pageOf(context), {
        multiple,
        give: (files) => bidi.send('input.setFiles', { context, element: { sharedId: element?.sharedId }, files }),
      }),
  );

  type Network = Context & {
    request: { request: string; method: string; url: string };
    response: { status: number };
    errorText: string;
  };
  bidi.on<Network>('network.beforeRequestSent', ({ context, request }) =>
    listener.request(pageOf(context), request.request, request.method, request.url),
  );
  // No one could answer the prompt, so the page gets the refusal.
  bidi.on<Network>('network.authRequired', ({ request }) =>
    bidi.post('network.continueWithAuth', { request: request.request, action: 'cancel' }),
  );
  bidi.on<Network>('network.responseStarted', ({ request, response }) =>
    listener.response(request.request, response.status, false),
  );
  bidi.on<Network>('network.responseCompleted', ({ context, request, response: { status } }) => {
    listener.response(request.request, status, true);
    // The other engines say this in the console.
    if (status >= 400)
      listener.console(pageOf(context), 'error', `Failed to load resource: status ${status} (${request.url})`);
  });
  bidi.on<Network>('network.fetchError', ({ request, errorText }) =>
    listener.response(request.request, errorText, true),
  );

  type Entry = { level: string; method?: string; text: string; args?: RemoteValue[]; source: { context?: string } };
  bidi.on<Entry>('log.entryAdded', ({ level, method, text, args, source }) => {
    if (SILENT_METHODS.includes(method ?? '')) return;
    const plain = !args || args.some(({ type }) => type === 'error');
    listener.console(
      pageOf(source.context ?? ''),
      method === 'log' ? method : level,
      plain ? text : consoleText(args.map((each) => shown(each))),
    );
  });

  bidi.on<{ channel: string; data: { value: string } }>('script.message', ({ channel, data }) => {
    if (channel === 'heard') return screen.heard(data.value as Heard);
    const [name, ...args]: ShellEvent = JSON.parse(data.value);
    Reflect.apply(
      listener[name],
      listener,
      args.map((each) => each ?? undefined),
    );
  });
}
