import type { PageApi } from '../page-api.js';

/** A frame that is out of sight gets no animation frames. */
const FRAME_MS = 100;
const QUIET_MS = 40;

/** A sandboxed document may run no listener, not even the helper's. It then cannot change by itself either. */
let runsCallbacks = false;
const probe = new EventTarget();
probe.addEventListener('probe', () => (runsCallbacks = true));
probe.dispatchEvent(new Event('probe'));

/** Nor does Chromium call back from `setTimeout` there, even where it runs listeners. */
export async function pause(ms: number): Promise<unknown> {
  return runsCallbacks && new Promise((resolve) => AbortSignal.timeout(ms).addEventListener('abort', resolve));
}

export function nextFrame(): Promise<unknown> {
  return Promise.race([new Promise((resolve) => requestAnimationFrame(resolve)), pause(FRAME_MS)]);
}

/** The last click on a link, or submission of a form. Whether the page prevented it is known only afterwards. */
let last: { event: Event; leadsTo: 'load' | 'tab' } | undefined;

function leadOf(event: Event): 'load' | 'tab' | undefined {
  const source = event
    .composedPath()
    .find((each) => (event.type === 'submit' ? each instanceof HTMLFormElement : each instanceof HTMLAnchorElement));
  if (!(source instanceof Element) || source.getAttribute('method') === 'dialog') return undefined;
  if (source instanceof HTMLAnchorElement && !/^(https?|blob|data):/.test(source.href)) return undefined;
  const apart = event instanceof MouseEvent && (event.ctrlKey || event.shiftKey || event.button === 1);
  if (apart || source.getAttribute('target') === '_blank') return 'tab';
  const within =
    source instanceof HTMLAnchorElement &&
    source.href.includes('#') &&
    source.href.split('#')[0] === location.href.split('#')[0];
  return within ? undefined : 'load';
}

export function watchInput(): void {
  const note = (event: Event): void => {
    const leadsTo = event instanceof MouseEvent && event.button === 2 ? undefined : leadOf(event);
    if (leadsTo) last = { event, leadsTo };
  };
  for (const type of ['click', 'auxclick', 'submit']) addEventListener(type, note, true);
}

export const settling: Pick<PageApi, 'quiet'> = {
  async quiet(maxMs) {
    let changed = true;
    const change = (): void => void (changed = true);
    const observer = new MutationObserver(change);
    observer.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
    addEventListener('scroll', change, true);
    const end = performance.now() + maxMs;
    while (changed && performance.now() < end) {
      changed = false;
      await Promise.all([nextFrame(), pause(QUIET_MS)]);
    }
    observer.disconnect();
    removeEventListener('scroll', change, true);
    const leadsTo = last?.event.defaultPrevented ? undefined : last?.leadsTo;
    last = undefined;
    return leadsTo;
  },
};
