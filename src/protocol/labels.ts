/** Reads `NAME=VALUE`. A bare name has no value. */
export function splitLabel(text: string): [name: string, value: string | undefined] {
  const [name = '', ...parts] = text.split('=');
  return [name.trim(), parts.length > 0 ? parts.join('=') : undefined];
}

/** Whether a rig has each of the wanted labels. */
export function hasLabels(labels: Readonly<Record<string, string>>, wanted: readonly string[]): boolean {
  return wanted
    .map(splitLabel)
    .every(([name, value]) => Object.hasOwn(labels, name) && (value ?? labels[name]) === labels[name]);
}
