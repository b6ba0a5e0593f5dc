import { windowSteps } from './window-steps.js';
import type { Desktop } from './desktop.js';
import { Step } from './steps.js';
import { keyboardSteps } from './keyboard-steps.js';

const APPS = { lxterminal: 'terminal', pcmanfm: 'files', l3afpad: 'editor' };
const CLOSE_MS = 30_000;

/** Opens and closes the small apps, so that a template holds their code, fonts and icons in memory. */
export async function warmUp(desktop: Desktop, signal: AbortSignal): Promise<void> {
  const { session, windows } = desktop;
  const step = new Step(desktop, '', signal);
  const apps = Object.entries(APPS).filter(([program]) => !session.isOwn && session.has(program));
  await Promise.all(apps.map(([, app]) => windowSteps.launch({ app, args: [] }, step)));
  await desktop.until(async () => (await windows.ids()).length >= apps.length, CLOSE_MS, signal);
  await keyboardSteps.key({ text: 'Shift_L' }, step);
  await desktop.settle(signal);
  await desktop.tiles.since(0);
  if (apps.length > 0) {
    for (const window of await windows.ids()) await windows.close(window);
    await desktop.until(async () => (await windows.ids()).length === 0, CLOSE_MS, signal);
    await desktop.settle(signal);
  }
  // The first screenshot then has nothing to pack.
  await desktop.tiles.since(0);
}
