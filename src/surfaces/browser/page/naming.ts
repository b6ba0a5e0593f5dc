import { computeAccessibleName } from 'dom-accessibility-api';

const NAME_CHARS = 100;
const LISTED_OPTIONS = 12;

const CONTROL_ROLES = new Set([
  'button',
  'link',
  'checkbox',
  'radio',
  'switch',
  'textbox',
  'searchbox',
  'combobox',
  'slider',
  'spinbutton',
  'tab',
  'option',
  'menuitem',
  'menuitemcheckbox',
  'menuitemradio',
  'treeitem',
]);
const GROUP_ROLES = new Set([
  'navigation',
  'main',
  'banner',
  'contentinfo',
  'complementary',
  'form',
  'search',
  'table',
  'grid',
  'tree',
  'dialog',
  'alertdialog',
  'alert',
  'status',
  'menu',
  'menubar',
  'listbox',
  'tablist',
  'radiogroup',
  'fieldset',
]);
const BY_TAG = new Map(
  Object.entries({
    button: 'button',
    summary: 'button',
    textarea: 'textbox',
    select: 'combobox',
    nav: 'navigation',
    main: 'main',
    aside: 'complementary',
    form: 'form',
    search: 'search',
    dialog: 'dialog',
    table: 'table',
    fieldset: 'fieldset',
    h1: 'heading',
    h2: 'heading',
    h3: 'heading',
    h4: 'heading',
    h5: 'heading',
    h6: 'heading',
    img: 'img',
    canvas: 'canvas',
    video: 'video',
    audio: 'audio',
  }),
);
const BY_INPUT_TYPE = new Map(
  Object.entries({
    button: 'button',
    submit: 'button',
    reset: 'button',
    image: 'button',
    checkbox: 'checkbox',
    radio: 'radio',
    range: 'slider',
    number: 'spinbutton',
    search: 'searchbox',
    file: 'file',
    color: 'color',
    password: 'password',
    date: 'date',
    time: 'time',
    'datetime-local': 'datetime',
    month: 'month',
    week: 'week',
  }),
);

export function tidy(text: string, max = Number.POSITIVE_INFINITY): string {
  const clean = text.replaceAll(/\s+/g, ' ').trim();
  return clean.length > max ? `${clean.slice(0, max - 1)}…` : clean;
}

export function roleOf(element: Element): string | undefined {
  const { localName } = element;
  const stated = element.getAttribute('role')?.trim().split(/\s/)[0];
  if (stated && (CONTROL_ROLES.has(stated) || GROUP_ROLES.has(stated) || stated === 'heading' || stated === 'img'))
    return stated;
  if (localName === 'a') return element.hasAttribute('href') ? 'link' : undefined;
  if (element instanceof HTMLInputElement) return BY_INPUT_TYPE.get(element.type) ?? 'textbox';
  if (element instanceof HTMLElement && element.hasAttribute('contenteditable') && element.isContentEditable)
    return 'textbox';
  return BY_TAG.get(localName);
}

export const isGroupRole = (role: string): boolean => GROUP_ROLES.has(role);

function accessibleName(element: Element): string {
  // Most links hold text alone, and a long page has thousands.
  const plain =
    element.localName === 'a' &&
    element.childElementCount === 0 &&
    !element.hasAttribute('aria-label') &&
    !element.hasAttribute('aria-labelledby');
  return (plain && tidy(element.textContent)) || computeAccessibleName(element, { hidden: !element.checkVisibility() });
}

export function nameOf(element: Element): string {
  const hiddenLabel = element instanceof HTMLInputElement ? element.labels?.[0]?.textContent : undefined;
  return tidy(accessibleName(element) || hiddenLabel || (element.getAttribute('placeholder') ?? ''), NAME_CHARS);
}

/** For an element with no name: what its author calls it. */
export function handleOf(element: Element): string {
  const name = element.getAttribute('name');
  const [first] = element.classList;
  return tidy(element.id ? `#${element.id}` : name ? `name=${name}` : first ? `.${first}` : '', 40);
}

function valueOf(element: Element, role: string): string | undefined {
  const quoted = (text: string): string | undefined =>
    text ? `value=${JSON.stringify(text.length > 200 ? `${text.slice(0, 199)}…` : text)}` : undefined;
  if (element instanceof HTMLSelectElement) {
    const labels = [...element.options].map(({ label }) => tidy(label, 40));
    const more = labels.length > LISTED_OPTIONS ? `|… ${labels.length} in all` : '';
    const chosen = quoted([...element.selectedOptions].map(({ label }) => label).join(', ')) ?? '';
    return `${chosen} options=${labels.slice(0, LISTED_OPTIONS).join('|')}${more}`.trim();
  }
  if (element instanceof HTMLInputElement) {
    if (element.type === 'password') return element.value ? `(${element.value.length} characters)` : undefined;
    if (element.type === 'file') return quoted([...(element.files ?? [])].map(({ name }) => name).join(', '));
    return ['button', 'checkbox', 'radio', 'switch'].includes(role) ? undefined : quoted(element.value);
  }
  if (element instanceof HTMLTextAreaElement) return quoted(element.value);
  if (role === 'textbox' && element instanceof HTMLElement) return quoted(element.innerText.trim());
  return quoted(element.getAttribute('aria-valuetext') ?? element.getAttribute('aria-valuenow') ?? '');
}

export function isDisabled(element: Element): boolean {
  return element.matches(':disabled') || element.closest('[aria-disabled=true]') !== null;
}

/** A control's value and flags. */
export function stateOf(element: Element, role: string): string {
  const aria = (name: string): string | null => element.getAttribute(`aria-${name}`);
  if (role === 'link') return aria('current') && aria('current') !== 'false' ? 'current' : '';
  const expanded =
    element.localName === 'summary' ? String(element.parentElement?.hasAttribute('open')) : aria('expanded');
  return [
    valueOf(element, role),
    (element.matches('input:checked') || aria('checked') === 'true') && 'checked',
    aria('checked') === 'mixed' && 'mixed',
    aria('pressed') === 'true' && 'pressed',
    aria('selected') === 'true' && 'selected',
    expanded && (expanded === 'true' ? 'expanded' : 'collapsed'),
    element.hasAttribute('required') && 'required',
    (element.matches(':user-invalid') || aria('invalid') === 'true') && 'invalid',
    element.hasAttribute('readonly') && 'readonly',
    isDisabled(element) && 'disabled',
  ]
    .filter(Boolean)
    .join(' ');
}

/** An element in a few words, for an error. */
export function describe(element: Element): string {
  const name = nameOf(element) || (element instanceof HTMLElement ? tidy(element.innerText, 60) : '');
  return [roleOf(element) ?? element.localName, handleOf(element), name && JSON.stringify(name)]
    .filter(Boolean)
    .join(' ');
}
