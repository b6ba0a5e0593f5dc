import type { Line, Reading } from '../page-api.js';
import { handleOf, isGroupRole, nameOf, roleOf, stateOf, tidy } from './naming.js';
import { refOf } from './refs.js';
import { childrenOf, isFrame, queryAll } from './tree.js';

const UNDRAWN = new Set(['script', 'style', 'noscript', 'template', 'head', 'title', 'desc', 'defs']);
const FIELDS = new Set(['input', 'select', 'textarea']);
const NESTED_CONTROLS = 'a[href],button,input,select,textarea,iframe,[role],[tabindex]';
const URGENT_ROLES = ['dialog', 'alertdialog', 'alert'];
const WORD = /[\p{L}\p{N}\p{S}]/u;
const CLICKABLE_CHARS = 100;

/** What an element inherits from those around it. */
interface Place {
  depth: number;
  block: Element;
  urgent: boolean;
  pointer: boolean;
  visible: boolean;
  preformatted: boolean;
  /** Its text is in a control's name already. */
  named: boolean;
}

/** Reads one document into lines. Text runs on through inline elements, and the links in it follow it. */
class Reader {
  readonly lines: Line[] = [];
  private run = { text: '', own: '', links: [] as Line[] };

  constructor(private readonly reading: Reading) {}

  visit(node: Node, place: Place): void {
    if (node instanceof Element) return this.visitElement(node, place);
    if (node.nodeType !== Node.TEXT_NODE || !place.visible || place.named) return;
    this.run.text += node.nodeValue;
    this.run.own += node.nodeValue;
  }

  flush(place: Place): void {
    const { text, own, links } = this.run;
    if (text === '' && links.length === 0) return;
    this.run = { text: '', own: '', links: [] };
    const plain = this.reading === 'plain';
    if (plain ? /[^\s|]/.test(own) : WORD.test(own.replaceAll('|', ''))) {
      const rows = plain && place.preformatted ? text.trimEnd().split('\n') : [tidy(text).replace(/^\| /, '')];
      for (const row of rows) this.lines.push(this.line('text', row, place.block, place, this.reading === 'detailed'));
    }
    for (const link of links) this.lines.push(link);
  }

  private line(kind: Line['kind'], text: string, element: Element, place: Place, withRef: boolean): Line {
    const line: Line = { kind, depth: place.depth, text, ref: withRef ? refOf(element) : undefined };
    if (this.reading === 'plain') return line;
    const { top, bottom } = element.getBoundingClientRect();
    return { ...line, near: place.urgent ? 2 : bottom > 0 && top < innerHeight ? 1 : undefined };
  }

  private add(kind: Line['kind'], text: string, element: Element, place: Place, withRef = true): void {
    this.flush(place);
    this.lines.push(this.line(kind, text, element, place, withRef));
  }

  private visitElement(element: Element, outer: Place): void {
    const { localName } = element;
    if (UNDRAWN.has(localName)) return;
    const style = getComputedStyle(element);
    const { display } = style;
    // A page usually hides its file input, and draws a button of its own.
    if (display === 'none' && !element.matches('input[type=file]')) return;
    const plain = this.reading === 'plain';
    if (!plain && (element.hasAttribute('inert') || element.getAttribute('aria-hidden') === 'true')) return;
    const place = { ...outer, visible: style.visibility === 'visible', pointer: style.cursor === 'pointer' };
    if (localName === 'br') return this.flush(outer);
    if (isFrame(element))
      return place.visible
        ? this.add('frame', `frame ${JSON.stringify(nameOf(element) || handleOf(element))}`, element, outer)
        : undefined;

    const inline =
      display.startsWith('inline') || display === 'contents' || display === 'table-cell' || display.startsWith('ruby');
    if (display === 'table-cell') this.run.text += ' | ';
    if (!inline) {
      this.flush(outer);
      Object.assign(place, { block: element, preformatted: plain && style.whiteSpace.startsWith('pre') });
    }
    const start = this.lines.length;
    const descends = !place.visible || (plain ? this.enterPlain(element) : this.enter(element, place, outer));
    if (descends && style.contentVisibility !== 'hidden') {
      const folded = localName === 'details' && !element.hasAttribute('open');
      for (const child of folded ? element.querySelectorAll(':scope > summary') : childrenOf(element))
        this.visit(child, place);
    }
    if (!inline || place.depth > outer.depth) this.flush(place);
    if (this.lines.length === start + 1 && this.lines[start]?.kind === 'group') this.lines.pop();
  }

  /** These two tell whether to go on into the element. */
  private enterPlain(element: Element): boolean {
    if (element.localName === 'button') this.run.text += ' ';
    return !FIELDS.has(element.localName);
  }

  private enter(element: Element, place: Place, outer: Place): boolean {
    const role = roleOf(element);
    if (element instanceof HTMLLabelElement && element.control) {
      const { control } = element;
      if (!control.checkVisibility() && !control.matches('[type=file]'))
        this.addControl(control, roleOf(control) ?? 'control', place);
      place.named = true;
    } else if (role === undefined) {
      if (!place.named && isClickable(element, place, outer)) return this.addClickable(element, place);
    } else if (isGroupRole(role)) {
      const name = nameOf(element);
      place.urgent ||= URGENT_ROLES.includes(role);
      this.flush(outer);
      this.add('group', `${role}${name && ` ${JSON.stringify(name)}`}:`, element, place, this.reading === 'detailed');
      place.depth++;
    } else if (role === 'heading') {
      const level = Number(element.getAttribute('aria-level') ?? element.localName.slice(1)) || 2;
      this.add(
        'heading',
        `${'#'.repeat(Math.min(level, 6))} ${nameOf(element)}`,
        element,
        place,
        this.reading === 'detailed',
      );
      place.named = true;
    } else if (role === 'img') {
      const name = place.named ? '' : nameOf(element);
      if (name) this.add('text', `img ${JSON.stringify(name)}`, element, place);
      return false;
    } else {
      this.addControl(element, role, place);
      place.named = true;
      return !FIELDS.has(element.localName) && element.querySelector(NESTED_CONTROLS) !== null;
    }
    return true;
  }

  private addControl(element: Element, role: string, place: Place): void {
    const name = nameOf(element);
    const text = [role, name ? JSON.stringify(name) : namelessOf(element), stateOf(element, role)]
      .filter(Boolean)
      .join(' ');
    if (role !== 'link') return this.add('control', text, element, place);
    const href = this.reading === 'detailed' ? tidy(element.getAttribute('href') ?? '', 200) : undefined;
    this.run.links.push({ ...this.line('link', text, element, place, true), href });
    if (!place.named) this.run.text += name;
  }

  private addClickable(element: Element, place: Place): boolean {
    const content = element instanceof HTMLElement ? tidy(element.innerText) : '';
    const whole =
      content.length <= CLICKABLE_CHARS && element.querySelector(NESTED_CONTROLS) === null && !element.shadowRoot;
    const name = tidy(
      element.getAttribute('aria-label') ?? ((whole ? content : tidy(content, 40)) || nameOf(element)),
      CLICKABLE_CHARS,
    );
    const kind = element.getAttribute('draggable') === 'true' ? 'draggable' : 'clickable';
    this.add('control', `${kind} ${name ? JSON.stringify(name) : handleOf(element)}`.trim(), element, place);
    return !whole;
  }
}

/** A control with no name is known by its row, if it is in one. */
function namelessOf(element: Element): string {
  const row = tidy(element.closest<HTMLElement>('li,tr')?.innerText ?? '', 40);
  return `${handleOf(element)}${row && ` in ${JSON.stringify(row)}`}`.trim();
}

/** Pages make controls of plain elements too. A listener cannot be seen, but these signs of one can. */
function isClickable(element: Element, place: Place, outer: Place): boolean {
  if (element === document.body || element === document.documentElement) return false;
  if ((place.pointer && !outer.pointer) || element.hasAttribute('onclick') || element.hasAttribute('ondrop'))
    return true;
  return element.getAttribute('draggable') === 'true' || Number(element.getAttribute('tabindex') ?? -1) >= 0;
}

export function read(reading: Reading, given: Element | undefined): Line[] {
  // All else is inert behind a modal dialog.
  const modal = reading === 'plain' || given ? undefined : queryAll('dialog:modal').at(-1);
  const root = given ?? modal ?? document.documentElement;
  if (!root) return [];
  const reader = new Reader(reading);
  const place = {
    depth: 0,
    block: root,
    urgent: false,
    pointer: false,
    visible: true,
    preformatted: false,
    named: false,
  };
  reader.visit(root, place);
  reader.flush(place);
  return reader.lines;
}
