// The page as it is drawn: through shadow roots and slots.

export function childrenOf(element: Element): ArrayLike<Node> & Iterable<Node> {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  return assigned.length > 0 ? assigned : (element.shadowRoot ?? element).childNodes;
}

function parentOf(node: Element): Element | null {
  const parent = node.assignedSlot ?? node.parentNode;
  return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
}

export function holds(outer: Element, inner: Element | null): boolean {
  for (let each = inner; each; each = parentOf(each)) if (each === outer) return true;
  return false;
}

export function shadowRoots(root: ParentNode): ShadowRoot[] {
  const hosts = [...(root instanceof Element ? [root] : []), ...root.querySelectorAll('*')];
  return hosts.flatMap(({ shadowRoot }) => (shadowRoot ? [shadowRoot, ...shadowRoots(shadowRoot)] : []));
}

export function queryAll(selector: string): Element[] {
  return [document, ...shadowRoots(document)].flatMap((root) => [...root.querySelectorAll(selector)]);
}

export function elementAt(x: number, y: number): Element | null {
  let found = document.elementFromPoint(x, y);
  for (let inner = found; inner; inner = inner === found ? null : inner) {
    found = inner;
    inner = found.shadowRoot?.elementFromPoint(x, y) ?? null;
  }
  return found;
}

export function focusedElement(): Element {
  let found = document.activeElement ?? document.documentElement;
  while (found.shadowRoot?.activeElement) found = found.shadowRoot.activeElement;
  return found;
}

export function isFrame(element: Element): boolean {
  return element.localName === 'iframe' || element.localName === 'frame';
}

/** Its boxes that have an area. An element with none of its own, such as a link around a float, has its children's. */
export function boxesOf(element: Element): DOMRect[] {
  if (getComputedStyle(element).visibility !== 'visible') return [];
  if (getComputedStyle(element).display !== 'contents' && !element.checkVisibility()) return [];
  const own = [...element.getClientRects()].filter(({ width, height }) => width > 0 && height > 0);
  return own.length > 0
    ? own
    : [...childrenOf(element)].flatMap((child) => (child instanceof Element ? boxesOf(child) : []));
}
