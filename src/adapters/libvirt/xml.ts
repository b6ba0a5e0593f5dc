export interface XmlElement {
  name: string;
  attributes: Record<string, string | number>;
  children: (XmlElement | string)[];
}

/** A string among the children is always text, never markup. */
export function element(
  name: string,
  attributes: XmlElement['attributes'] = {},
  ...children: XmlElement['children']
): XmlElement {
  return { name, attributes, children };
}

/** White space too, which a parser would otherwise normalise. */
const escaped = (text: string): string => text.replace(/[<>&"\t\n\r]/g, (sign) => `&#${sign.charCodeAt(0)};`);

export function xmlOf({ name, attributes, children }: XmlElement): string {
  const pairs = Object.entries(attributes).map(([key, value]) => ` ${key}="${escaped(String(value))}"`);
  const inner = children.map((child) => (typeof child === 'string' ? escaped(child) : xmlOf(child)));
  return `<${name}${pairs.join('')}>${inner.join('')}</${name}>`;
}
