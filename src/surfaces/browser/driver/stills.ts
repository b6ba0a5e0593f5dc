import { type Box, STILL } from '../../shared/picture/measures.js';
import { Fault } from '../fault.js';
import type { Target } from '../inputs.js';
import type { PageState } from '../page-api.js';
import type { Outcome } from '../replies.js';
import type { Handle } from './documents.js';
import type { Reader } from './reader.js';
import type { Steps } from './steps.js';
import { elementOf, isGiven, outward } from './targets.js';
import type { Visit } from './visit.js';

/** Text that is any smaller cannot be read, so a longer page is cut. */
const LEAST_SCALE = 0.4;
const QUALITIES = [80, 55, 30, 10, 1];
const CAPTURE_MS = 20_000;

/** An element's box in the top document. */
async function boxOf(visit: Visit, reader: Reader, target: Target): Promise<Box> {
  const { doc, ref } = await elementOf(visit, reader, target);
  if (reader.mayScroll) {
    for (let each: Handle | undefined = { doc, ref }; each; each = each.doc.owner)
      await visit.call(each.doc, 'reveal', each.ref);
    await visit.call(doc, 'quiet', visit.paced(200));
  }
  const { x, y, width, height } = await visit.call(doc, 'box', ref);
  const start = await outward(visit, doc, { x, y }, 'any');
  const end = await outward(visit, doc, { x: x + width, y: y + height }, 'any');
  const { view, size } = await visit.call(visit.top, 'state');
  const left = Math.max(0, Math.round(view.x + start.x));
  const top = Math.max(0, Math.round(view.y + start.y));
  const right = Math.min(size.width, Math.round(view.x + end.x));
  const bottom = Math.min(size.height, Math.round(view.y + end.y));
  if (right <= left || bottom <= top) throw new Fault('hidden', await visit.call(doc, 'describe', ref));
  return { x: left, y: top, width: right - left, height: bottom - top };
}

/** All of the page, or as much of it as a still can show, from where it is scrolled to. */
function wholeOf({ view, size }: PageState): Box {
  const width = Math.min(size.width, STILL.width / LEAST_SCALE);
  const height = Math.min(size.height, STILL.fullPageHeight / LEAST_SCALE);
  return { x: 0, y: Math.round(Math.min(view.y, size.height - height)), width, height };
}

function contains(outer: Box, { x, y, width, height }: Box): boolean {
  return x >= outer.x && y >= outer.y && x + width <= outer.x + outer.width && y + height <= outer.y + outer.height;
}

/** The size in a JPEG's frame header, since each engine rounds in its own way. */
function sizeOf(jpeg: Buffer): { width: number; height: number } {
  let at = 2;
  while ((jpeg.readUInt16BE(at) & 0xfffc) !== 0xffc0) at += 2 + jpeg.readUInt16BE(at + 2);
  return { width: jpeg.readUInt16BE(at + 7), height: jpeg.readUInt16BE(at + 5) };
}

export const screenshotSteps: Steps<'screenshot'> = {
  async screenshot({ full_page, ...target }, visit, reader): Promise<Outcome> {
    const { viewport } = visit.session;
    const element = isGiven(target) ? await visit.retry(() => boxOf(visit, reader, target)) : undefined;
    const { doc, value: state } = await visit.retry(() => visit.ask(visit.top, 'state'));
    const box = element ?? (full_page ? wholeOf(state) : undefined);
    const { width, height } = box ?? viewport;
    const scale = Math.min(1, STILL.width / width, (full_page ? STILL.fullPageHeight : STILL.height) / height);
    const { view, size: page } = state;
    const part = box && { ...box, inView: contains(view, box) ? { x: box.x - view.x, y: box.y - view.y } : undefined };
    if (
      part &&
      !part.inView &&
      Math.max(page.width, page.height) > (visit.engine.maxCapturedPixels ?? Number.POSITIVE_INFINITY)
    )
      throw new Fault('too_long');
    for (const quality of QUALITIES) {
      const base64 = await visit.retry(() =>
        visit.guard((page) => visit.engine.capture(page, { part, scale, quality }), visit.paced(CAPTURE_MS)),
      );
      if (base64.length > STILL.base64Chars) continue;
      const size = sizeOf(Buffer.from(base64, 'base64'));
      reader.still = { ...size, scale, viewport, part: box && { x: box.x, y: box.y, doc } };
      const cut = box && !element && box.height < state.size.height;
      return {
        image: { mime: 'image/jpeg', base64, ...size },
        shown: cut ? { from: box.y, to: box.y + box.height, of: state.size.height } : undefined,
      };
    }
    throw new Fault('failed', 'The picture is too large at any quality.');
  },
};
