import { absolute } from '../../shared/driver/clips.js';
import { Fault, orDialog } from '../fault.js';
import { type Download, downloadsNow } from './downloads.js';
import { clickHere } from './input.js';
import { andSettle } from './settle.js';
import type { Steps } from './steps.js';
import { aimAt, type Aimed, elementAt, elementOf, isGiven } from './targets.js';
import { frameOf, unlessGone, type Visit } from './visit.js';

const CHOOSER_MS = 3000;
const DOWNLOAD_MS = 45_000;
const DOWNLOAD_START_MS = 5000;

async function dropByScript(visit: Visit, { doc, ref, local }: Aimed, paths: string[]): Promise<void> {
  const input = await visit.call(doc, 'fileInput', ref);
  const carrier = input?.ref === ref ? ref : await visit.call(doc, 'addCarrier');
  await visit.guard(() => visit.engine.setFiles(frameOf(doc), carrier, paths));
  await visit.call(doc, 'dropCarried', carrier, ref, local ?? null);
}

/** Tells whether the page took them. One that answers with a dialog, or by leaving, has. */
async function dropOn(visit: Visit, aimed: Aimed, paths: string[]): Promise<boolean> {
  const { doc, point } = aimed;
  let taken = true;
  visit.points.push(point);
  const dropping = async (): Promise<void> => {
    await visit.call(doc, 'guardDrop');
    await (visit.engine.drop
      ? visit.guard(async (page) => visit.engine.drop?.(page, point, absolute(paths)))
      : dropByScript(visit, aimed, absolute(paths)));
    taken = (await unlessGone(visit.call(doc, 'dropTaken', visit.paced(1000)))) !== false;
  };
  await andSettle(visit, () => orDialog(dropping()).then(() => doc));
  return taken;
}

export const fileSteps: Steps<'upload' | 'drop' | 'drop_at' | 'download'> = {
  upload: ({ paths, ...target }, visit, reader) =>
    andSettle(visit, async () => {
      const { tab } = visit;
      const { doc, ref } = await visit.retry(() => elementOf(visit, reader, target));
      const input = await visit.call(doc, 'fileInput', ref);
      tab.chooser = input && { ...input, give: (files) => visit.engine.setFiles(frameOf(doc), input.ref, files) };
      if (!input) await aimAt(visit, reader, target, { enabled: true }).then(() => clickHere(visit));
      await visit.until(() => tab.chooser !== undefined, visit.paced(CHOOSER_MS));
      const { chooser } = tab;
      if (!chooser) throw new Fault('no_chooser');
      if (paths.length > 1 && !chooser.multiple) throw new Fault('one_file');
      await orDialog(visit.guard(() => chooser.give(absolute(paths))));
      return doc;
    }),

  async drop({ paths, ...target }, visit, reader) {
    if (!(await dropOn(visit, await aimAt(visit, reader, target), paths))) throw new Fault('drop_refused');
    return { scripted: !visit.engine.drop };
  },

  async drop_at({ paths, ...point }, visit) {
    const { devices, viewport } = visit.session;
    if (point.x >= viewport.width || point.y >= viewport.height)
      throw new Fault('off_picture', `It is ${viewport.width}x${viewport.height}.`);
    await visit.guard((page) => devices.move(page, point).then(() => visit.engine.caughtUp?.()));
    const taken = await dropOn(visit, { ...(await visit.retry(() => elementAt(visit, point))), point }, paths);
    return { taken, scripted: !visit.engine.drop };
  },

  async download({ name, timeout_ms, ...target }, visit, reader) {
    const before = new Set(isGiven(target) ? downloadsNow().map(({ stamp }) => stamp) : []);
    const wanted = (): Download[] =>
      downloadsNow().filter(
        (each) =>
          !before.has(each.stamp) && (name === undefined || each.name === name.replace(/^.*\//, '') || !each.done),
      );
    if (isGiven(target)) {
      const { doc } = await aimAt(visit, reader, target, { enabled: true });
      await andSettle(visit, () => clickHere(visit).then(() => doc));
    }
    // A tab that only served a download closes by itself, which is no reason to stop waiting.
    await orDialog(visit.until(() => wanted().length > 0, timeout_ms ?? visit.paced(DOWNLOAD_START_MS)));
    await orDialog(visit.until(() => wanted().every(({ done }) => done), timeout_ms ?? DOWNLOAD_MS));
    const download = wanted().at(-1);
    if (download?.done) return { download };
    visit.tab.blocked.throwIfAborted();
    throw new Fault(
      'no_download',
      downloadsNow()
        .slice(-10)
        .map((each) => `${each.name}${each.done ? '' : ` (${each.size} bytes so far)`}`)
        .join('\n'),
    );
  },
};
