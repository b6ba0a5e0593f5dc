import { parseXml, XmlElement } from '@rgrove/parse-xml';
import type { ScreenElement } from '../shared/phone/handset.js';

const ROLES: [RegExp, string][] = [
  [/EditText|AutoCompleteTextView/, 'textbox'],
  [/CheckBox/, 'checkbox'],
  [/RadioButton/, 'radio'],
  [/Switch|ToggleButton/, 'switch'],
  [/Button/, 'button'],
  [/SeekBar/, 'slider'],
  [/Image/, 'image'],
  [/WebView/, 'webview'],
];
const STATES = ['checked', 'selected', 'focused', 'scrollable', 'password'];

const nodesIn = ({ children }: XmlElement): XmlElement[] => children.filter((child) => child instanceof XmlElement);

function elementOf(node: XmlElement): ScreenElement {
  const { attributes } = node;
  const {
    class: kind = '',
    text = '',
    hint = '',
    bounds = '',
    'content-desc': label = '',
    'resource-id': id = '',
  } = attributes;
  const is = (name: string): boolean => attributes[name] === 'true';
  const taps = is('clickable') || is('long-clickable') || is('checkable');
  const role =
    ROLES.find(([pattern]) => pattern.test(kind))?.[1] ?? (is('scrollable') ? 'list' : taps ? 'button' : 'text');
  const [left = 0, top = 0, right = 0, bottom = 0] = bounds.match(/-?\d+/g)?.map(Number) ?? [];
  const isField = role === 'textbox';
  const shown = is('password') ? '' : text;
  return {
    role,
    name: isField ? label || hint : [...new Set([shown, label])].filter(Boolean).join(' · '),
    // An empty field gives its hint as its text.
    value: (isField && shown !== hint && shown) || undefined,
    id: id.replace(/^.*:id\//, '') || undefined,
    states: [...STATES.filter(is), ...(attributes.enabled === 'false' ? ['disabled'] : [])],
    active: taps || isField || is('scrollable'),
    box: { x: left, y: top, width: right - left, height: bottom - top },
    children: nodesIn(node).map(elementOf),
  };
}

/** What `uiautomator dump` wrote. Undefined unless that is a whole tree. */
export function parseDump(xml: string): ScreenElement[] | undefined {
  try {
    const { root } = parseXml(xml);
    return root?.name === 'hierarchy' ? nodesIn(root).map(elementOf) : undefined;
  } catch {
    return undefined; // What uiautomator said tells more than the parser would.
  }
}
