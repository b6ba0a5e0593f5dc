import { z } from 'zod';
import type { ScreenElement } from '../shared/phone/handset.js';

const text = z.union([z.string(), z.number(), z.boolean()]).transform(String).nullish();

/** Flags are "1" or "0". */
const attributes = z.object({
  type: z.string(),
  rect: z.object({ x: z.number(), y: z.number(), width: z.number(), height: z.number() }),
  label: text,
  value: text,
  rawIdentifier: text,
  placeholderValue: text,
  traits: text,
  isEnabled: text,
  isVisible: text,
  isFocused: text,
});
type SourceNode = z.output<typeof attributes> & { children?: SourceNode[] };
export const sourceNode: z.ZodType<SourceNode> = attributes.extend({
  children: z.lazy(() => z.array(sourceNode)).optional(),
});

const FIELDS = ['TextField', 'SecureTextField', 'SearchField', 'TextView'];
const LISTS = ['ScrollView', 'Table', 'CollectionView'];
const CONTROLS = [
  'Button',
  'Cell',
  'Link',
  'Icon',
  'Switch',
  'Toggle',
  'Slider',
  'Stepper',
  'PickerWheel',
  'Tab',
  'MenuItem',
];

/** From points to pixels. */
export function elementOf(node: z.output<typeof sourceNode>, scale: number): ScreenElement {
  const { type, rect, label, value, placeholderValue } = node;
  const isField = FIELDS.includes(type);
  const scrolls = LISTS.includes(type);
  const toggles = type === 'Switch' || type === 'Toggle';
  const states = {
    checked: toggles && value === '1',
    selected: node.traits?.includes('Selected'),
    focused: node.isFocused === '1',
    scrollable: scrolls,
    password: type === 'SecureTextField',
    disabled: node.isEnabled === '0',
  };
  // An empty field gives its placeholder as its value.
  const saysMore = !toggles && !states.password && value !== label && value !== placeholderValue;
  // What is hidden keeps no room, and so is not listed. What it holds may still show.
  const room = node.isVisible === '0' ? 0 : scale;
  return {
    role: isField ? 'textbox' : scrolls ? 'list' : ['StaticText', 'Other'].includes(type) ? 'text' : type.toLowerCase(),
    name: label || placeholderValue || '',
    value: (saysMore && value) || undefined,
    id: (node.rawIdentifier !== label && node.rawIdentifier) || undefined,
    states: Object.entries(states).flatMap(([state, holds]) => (holds ? [state] : [])),
    active: isField || scrolls || CONTROLS.includes(type),
    box: { x: rect.x * scale, y: rect.y * scale, width: rect.width * room, height: rect.height * room },
    // Its keys would be half of every outline, and `type` needs none of them.
    children: type === 'Keyboard' ? [] : (node.children ?? []).map((child) => elementOf(child, scale)),
  };
}
