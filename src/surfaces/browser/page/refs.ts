import { Fault } from '../fault.js';

const numbers = new WeakMap<Element, number>();
const elements = new Map<number, WeakRef<Element>>();
const forgetting = new FinalizationRegistry<number>((ref) => elements.delete(ref));
let last = 0;

/** An element keeps its number, and no other ever gets it. */
export function refOf(element: Element): number {
  const known = numbers.get(element);
  if (known !== undefined) return known;
  numbers.set(element, ++last);
  elements.set(last, new WeakRef(element));
  forgetting.register(element, last);
  return last;
}

export function elementOf(ref: number): Element {
  const element = elements.get(ref)?.deref();
  if (!element?.isConnected || element.ownerDocument !== document) throw new Fault('stale_ref');
  return element;
}
