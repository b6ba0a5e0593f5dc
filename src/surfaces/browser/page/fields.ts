import { Fault } from '../fault.js';
import type { FillPlan, PageApi } from '../page-api.js';
import { describe, isDisabled, roleOf, tidy } from './naming.js';
import { elementOf, refOf } from './refs.js';
import { focusedElement, isFrame } from './tree.js';

const TYPED = ['text', 'search', 'email', 'url', 'tel', 'password', 'number'];
const UNFILLABLE = ['button', 'submit', 'reset', 'image', 'file', 'hidden'];
const FIELD = 'input:not([type=hidden]),textarea,select,[contenteditable]';
const SECRET_HINT = /password|one-time-code|cc-number|cc-csc/i;
const LISTED_OPTIONS = 50;

/** The field that an element is or labels, or the only one in it. */
function fieldOf(ref: number): Element {
  const element = elementOf(ref);
  if (element.matches(FIELD) || roleOf(element) !== undefined) return element;
  const inside = (element.shadowRoot ?? element).querySelectorAll(FIELD);
  return (
    element.closest('label')?.control ??
    element.closest('[contenteditable]') ??
    (inside.length === 1 ? inside[0] : undefined) ??
    element
  );
}

export function announce(field: Element): void {
  for (const type of ['input', 'change'])
    field.dispatchEvent(new Event(type, { bubbles: true, composed: type === 'input' }));
}

function choose(list: HTMLSelectElement, values: readonly string[]): void {
  const options = [...list.options];
  const chosen = values.map((value) => {
    const alike = (text: string): boolean => tidy(text).toLowerCase() === tidy(value).toLowerCase();
    const option =
      options.find(({ label }) => label === value) ??
      options.find((each) => each.value === value) ??
      options.find((each) => alike(each.label) || alike(each.value));
    if (option && !option.matches(':disabled')) return option;
    if (option) throw new Fault('disabled', `option ${JSON.stringify(option.label)}`);
    throw new Fault(
      'no_option',
      `It has: ${options
        .slice(0, LISTED_OPTIONS)
        .map(({ label }) => tidy(label, 60))
        .join(' | ')}`,
    );
  });
  if (!list.multiple && chosen.length !== 1) throw new Fault('bad_value', 'This list takes one option.');
  list.focus();
  for (const option of options) option.selected = chosen.includes(option);
  announce(list);
}

/** A date, a colour or a slider takes no text from the keyboard. */
function setValue(input: HTMLInputElement, text: string): void {
  const before = input.value;
  input.focus();
  input.value = text.trim();
  if (input.value.toLowerCase() === text.trim().toLowerCase()) return announce(input);
  input.value = before;
  const forms = 'A date is 2030-01-31, a time 09:30, a colour #ff0000, and a slider one of its steps.';
  throw new Fault('bad_value', `${describe(input)}. ${forms}`);
}

function wantsChecked(text: string): boolean {
  if (/^(true|on|yes|1|checked)$/i.test(text.trim())) return true;
  if (/^(false|off|no|0|unchecked|)$/i.test(text.trim())) return false;
  throw new Fault('bad_value', 'A checkbox takes true or false.');
}

function takeFocus(field: Element): void {
  if (field instanceof HTMLElement) field.focus({ preventScroll: true });
  const { activeElement } = field.getRootNode() as Document | ShadowRoot;
  // Text must never go to another field than the one that was named.
  if (activeElement !== field) throw new Fault('not_a_field', `${describe(field)} does not take the focus`);
}

function planFill(field: Element, text: string): FillPlan {
  if (isDisabled(field) || field.hasAttribute('readonly')) throw new Fault('disabled', describe(field));
  if (/checkbox|radio|switch/.test(roleOf(field) ?? '')) {
    const checked = field.matches(':checked,[aria-checked=true]');
    if (checked === wantsChecked(text)) return 'nothing';
    if (checked && roleOf(field) === 'radio') throw new Fault('bad_value', 'Choose another radio button instead.');
    return 'click';
  }
  if (field instanceof HTMLSelectElement) choose(field, [text]);
  else if (field instanceof HTMLInputElement && !TYPED.includes(field.type) && !UNFILLABLE.includes(field.type))
    setValue(field, text);
  else if (field instanceof HTMLTextAreaElement || (field instanceof HTMLInputElement && TYPED.includes(field.type))) {
    if (field.type === 'number' && Number.isNaN(Number(text))) throw new Fault('bad_value', 'It takes a number.');
    takeFocus(field);
    field.select();
    return 'insert';
  } else if (field instanceof HTMLElement && field.isContentEditable) {
    takeFocus(field);
    getSelection()?.selectAllChildren(field);
    return 'insert_lines';
  } else throw new Fault('not_a_field', describe(field));
  return 'nothing';
}

/** A password that its page shows for a moment, or masks by a style, is one still. */
function isSecret(field: Element): boolean {
  return (
    field.matches('input[type=password i]') ||
    SECRET_HINT.test(field.getAttribute('autocomplete') ?? '') ||
    !['', 'none'].includes(getComputedStyle(field).getPropertyValue('-webkit-text-security'))
  );
}

export const filling: Pick<PageApi, 'beginFill' | 'choose' | 'focus' | 'focused' | 'fileInput'> = {
  beginFill(ref, text) {
    const field = fieldOf(ref);
    const plan = planFill(field, text);
    return { plan, isPlain: !isSecret(field) };
  },

  choose(ref, values) {
    const list = fieldOf(ref);
    if (!(list instanceof HTMLSelectElement)) throw new Fault('not_a_field', describe(list));
    choose(list, values);
  },

  focus(ref) {
    const field = fieldOf(ref);
    if (field.matches(':focus')) return;
    takeFocus(field);
    getSelection()?.modify('move', 'forward', 'documentboundary');
    if ((field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) && field.selectionStart !== null) {
      field.setSelectionRange(field.value.length, field.value.length);
    }
  },

  focused() {
    const element = focusedElement();
    // Any other element may hide a password field in a closed shadow root.
    return { ref: refOf(element), isFrame: isFrame(element), isPlain: element.matches(FIELD) && !isSecret(element) };
  },

  fileInput(ref) {
    const input = fieldOf(ref);
    if (!(input instanceof HTMLInputElement) || input.type !== 'file') return undefined;
    if (isDisabled(input)) throw new Fault('disabled', describe(input));
    return { ref: refOf(input), multiple: input.multiple };
  },
};
