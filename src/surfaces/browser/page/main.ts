// The driver's helper in a frame. The page cannot see or change it, but shares its DOM.
import { Fault } from '../fault.js';
import { HELPER, type PageApi, type PageReply } from '../page-api.js';
import { aiming } from './aim.js';
import { dropping } from './drops.js';
import { filling } from './fields.js';
import { listing, watchPresses } from './lists.js';
import { describe } from './naming.js';
import { read } from './outline.js';
import { pasting } from './pastes.js';
import { elementOf, refOf } from './refs.js';
import { settling, watchInput } from './settling.js';
import { boxesOf, queryAll, shadowRoots } from './tree.js';

const doc = crypto.getRandomValues(new Uint32Array(2)).join('-');
const rootOf = (ref: number | null | undefined): Element | undefined => (ref ? elementOf(ref) : undefined);

const api: PageApi = {
  ...aiming,
  ...dropping,
  ...filling,
  ...listing,
  ...pasting,
  ...settling,
  state() {
    const root = document.scrollingElement ?? document.documentElement;
    return {
      parsed: document.readyState !== 'loading',
      view: { x: scrollX, y: scrollY, width: innerWidth, height: innerHeight },
      size: {
        width: Math.max(innerWidth, root?.scrollWidth ?? 0),
        height: Math.max(innerHeight, root?.scrollHeight ?? 0),
      },
    };
  },
  read: (reading, root) => read(reading, rootOf(root)),
  markup(ref) {
    const root = rootOf(ref) ?? document.documentElement;
    const roots = shadowRoots(root);
    if (roots.length === 0) return root.outerHTML;
    const tags = root.outerHTML.replace(root.innerHTML, '');
    const end = tags.lastIndexOf('</');
    return tags.slice(0, end) + root.getHTML({ shadowRoots: roots }) + tags.slice(end);
  },
  find(selector) {
    try {
      return queryAll(selector).map((element) => ({ ref: refOf(element), visible: boxesOf(element).length > 0 }));
    } catch {
      throw new Fault('bad_selector');
    }
  },
  frames: () =>
    queryAll('iframe,frame')
      .filter((frame) => boxesOf(frame).length > 0)
      .map(refOf),
  describe: (ref) => describe(elementOf(ref)),
  scrollTo: ({ x, y }) => scrollTo({ left: x, top: y, behavior: 'instant' }),
};

/** `expected` is the document that the refs among the arguments belong to. */
async function call(expected: string | null, method: keyof PageApi, args: unknown[]): Promise<string> {
  let reply: PageReply;
  try {
    if (expected !== null && expected !== doc) throw new Fault('stale_ref');
    reply = { doc, value: await Reflect.apply(api[method], undefined, args) };
  } catch (error) {
    reply =
      error instanceof Fault
        ? { doc, fault: error.code, detail: error.message }
        : { doc, fault: 'failed', detail: String(error) };
  }
  return JSON.stringify(reply);
}

// An element with that id would otherwise pass for the helper.
if (typeof Reflect.get(globalThis, HELPER) !== 'function') {
  watchInput();
  watchPresses();
  Object.defineProperty(globalThis, HELPER, { value: Object.assign(call, { element: elementOf }) });
}
