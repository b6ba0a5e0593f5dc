import { HEARD_EVENTS } from '../shell-api.js';

const PICKED = ['color', 'date', 'datetime-local', 'month', 'week'];

/** For each frame of a browser that is on a screen, before the page's own scripts. */
export function listenEarly(heard: (event: string) => void): void {
  for (const type of HEARD_EVENTS) addEventListener(type, () => heard(type), { capture: true, passive: true });
  // A picker that no still shows would take the next click.
  addEventListener('click', (event) => {
    const [target] = event.composedPath();
    if (target instanceof HTMLInputElement && PICKED.includes(target.type)) event.preventDefault();
  });
}
