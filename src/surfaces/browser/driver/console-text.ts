/** The calls of the console that print nothing. React makes the first on every render. */
export const SILENT_METHODS = ['timeStamp', 'time', 'clear', 'groupEnd', 'endGroup', 'profile', 'profileEnd'];

/** A console call's arguments as one line, with its `%s` and the like filled in. */
export function consoleText([first = '', ...rest]: string[]): string {
  const filled = first.replaceAll(/%[csdifoO]/g, (mark) => {
    const value = rest.shift();
    return value === undefined ? mark : mark === '%c' ? '' : value;
  });
  return [filled, ...rest].join(' ');
}
