// Runs in every frame before the page's scripts, in the helper's world.
import { listenEarly } from '../page/early.js';
import { FRAME_QUESTION } from '../shell-api.js';
import { relayFiles } from './file-courier.js';
import type { FrameMessage } from './frame-message.js';

declare const webkit: { messageHandlers: { driver: { postMessage(text: string): Promise<string> } } };

const frame = crypto.getRandomValues(new Uint32Array(2)).join('-');
const post = (message: FrameMessage): Promise<string> =>
  webkit.messageHandlers.driver.postMessage(JSON.stringify(message));
const answers = new Map<string, (frame: string) => void>();
const children = new Set<Window>();
let serving = false;

async function perform([call, expression]: [number, string]): Promise<void> {
  try {
    // oxlint-disable-next-line no-eval -- Running the driver's code is this script's job.
    await post({ type: 'done', frame, call, value: await globalThis.eval(expression) });
  } catch (error) {
    await post({ type: 'done', frame, call, error: String(error) });
  }
}

async function serve(): Promise<void> {
  serving = true;
  addEventListener('pagehide', () => void post({ type: 'gone', frame }));
  for (let work: string; (work = await post({ type: 'waiting', frame })); ) void perform(JSON.parse(work));
}

relayFiles(frame, children);
listenEarly((event) => void post({ type: 'heard', event }));

// This listener is the first, so the page sees neither the question nor the answer.
addEventListener(
  'message',
  (event: MessageEvent<unknown>) => {
    const [mark, token = '', answer] =
      typeof event.data === 'string' && event.data.startsWith(FRAME_QUESTION) ? event.data.split(' ') : [];
    if (mark !== FRAME_QUESTION) return;
    event.stopImmediatePropagation();
    if (answer) return answers.get(token)?.(answer);
    if (!serving) void serve();
    parent.postMessage(`${FRAME_QUESTION} ${token} ${frame}`, '*');
  },
  true,
);

Object.defineProperty(globalThis, FRAME_QUESTION, {
  value: (element: HTMLIFrameElement, withinMs: number): Promise<string> => {
    // WebKit runs no script at all in such a frame, ours included.
    if (element.hasAttribute('sandbox') && !element.sandbox.contains('allow-scripts')) return Promise.resolve('');
    if (element.contentWindow) children.add(element.contentWindow);
    const token = String(Math.random());
    return new Promise<string>((resolve) => {
      answers.set(token, resolve);
      setTimeout(resolve, withinMs, '');
      element.contentWindow?.postMessage(`${FRAME_QUESTION} ${token}`, '*');
    }).finally(() => answers.delete(token));
  },
});
