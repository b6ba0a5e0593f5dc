import { MAX_CHOICES } from '../../shared/picture/measures.js';
import { Fault } from '../fault.js';
import { CHOICE_CHARS, type Choice, type PageApi } from '../page-api.js';
import { announce } from './fields.js';
import { tidy } from './naming.js';
import { elementOf } from './refs.js';
import { focusedElement } from './tree.js';

type Row = HTMLOptionElement | HTMLOptGroupElement;

/** Unknown if it came before the helper did. Whether the page prevented it is known only afterwards. */
let press: { event: Event; target: EventTarget | undefined } | undefined;
let opened: { list: HTMLSelectElement; rows: Row[] } | undefined;

export function watchPresses(): void {
  const note = (event: Event): void => void (press = { event, target: event.composedPath()[0] });
  for (const type of ['mousedown', 'keydown']) addEventListener(type, note, true);
}

/** The rows of any other are a part of the page. */
function hasPopUp(element: Element): element is HTMLSelectElement {
  if (!(element instanceof HTMLSelectElement) || element.multiple || element.size > 1) return false;
  return (
    getComputedStyle(element).appearance !== 'base-select' ||
    getComputedStyle(element, '::picker(select)').appearance !== 'base-select'
  );
}

function choiceOf(row: Row): Choice {
  const isOption = row instanceof HTMLOptionElement;
  return {
    label: tidy(row.label || (isOption ? row.text : ''), CHOICE_CHARS),
    selected: isOption && row.selected,
    disabled: !isOption || row.matches(':disabled'),
  };
}

const isListed = (row: Element): boolean =>
  [row, row.closest('optgroup') ?? row].every(
    (each) => !each.hasAttribute('hidden') && getComputedStyle(each).display !== 'none',
  );

export const listing: Pick<PageApi, 'openedList' | 'pick'> = {
  openedList(ref) {
    const list = elementOf(ref);
    if (!hasPopUp(list) || list !== focusedElement()) return undefined;
    const isUp = CSS.supports('selector(:open)') && list.matches(':open');
    if (!isUp && press && (press.target !== list || press.event.defaultPrevented)) return undefined;
    const rows = [...list.querySelectorAll<Row>('option,optgroup')].filter(isListed).slice(0, MAX_CHOICES);
    opened = { list, rows };
    return { options: rows.map(choiceOf), isUp };
  },

  pick(index) {
    const row = opened?.rows[index];
    if (!(row instanceof HTMLOptionElement) || !opened?.list.contains(row)) throw new Fault('no_option');
    if (row.selected || row.matches(':disabled') || opened.list.matches(':disabled')) return;
    row.selected = true;
    announce(opened.list);
  },
};
