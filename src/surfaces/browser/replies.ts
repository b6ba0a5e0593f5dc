import { z } from 'zod';
import { clipReply } from '../shared/picture/clip-results.js';
import { marks } from '../shared/picture/fields.js';
import { MAX_CHOICES, STILL } from '../shared/picture/measures.js';
import { FAULTS, type FaultCode } from './faults.js';
import { CHOICE_CHARS } from './page-api.js';
import { MAX_FIELDS } from './limits.js';

const count = z.int().min(0);
const words = z.string().max(4000);
export const tabInfo = z.object({ tab: count, url: words, title: words, active: z.boolean() });
export const dialogInfo = z.object({ type: z.enum(['alert', 'confirm', 'prompt', 'beforeunload']), message: words });
/** What a `<select>` that a person has opened offers. */
export const choices = z.object({
  options: z
    .array(z.object({ label: z.string().max(CHOICE_CHARS), selected: z.boolean(), disabled: z.boolean() }))
    .max(MAX_CHOICES),
});
const download = z.object({ name: words, size: count, done: z.boolean() });

/** A part of something long. `left_out` counts the lines that are not in it, by kind. */
const excerpt = z.object({
  content: z.string().max(30_000),
  cursor: count.nullable(),
  left_out: z.partialRecord(z.enum(['control', 'link', 'heading', 'text']), count),
});
export type Excerpt = z.infer<typeof excerpt>;

/** What has happened since the reader's last reply. */
const news = z.object({
  page: tabInfo,
  /** Whether the tab or its address is another than the reader last heard of. */
  moved: z.boolean(),
  status: count.optional(),
  loading: z.boolean(),
  /** Why the last load failed. */
  failure: words.optional(),
  changes: excerpt.optional(),
  dialog: dialogInfo.optional(),
  new_tabs: z.array(tabInfo).max(100),
  closed_tabs: z.array(count).max(100),
  downloads: z.array(download).max(20),
  console_errors: z.array(words).max(10),
  more_errors: count,
  mishaps: z.array(z.enum(['crashed', 'hung', 'exited'])).max(10),
});
export type News = z.infer<typeof news>;

/** What a step gives of its own. */
const outcome = z
  .object({
    excerpt,
    image: z.object({
      mime: z.literal('image/jpeg'),
      base64: z.base64().max(STILL.base64Chars),
      width: count.max(STILL.width),
      height: count.max(STILL.fullPageHeight),
    }),
    /** The rows of a page that is too long for one still. */
    shown: z.object({ from: count, to: count, of: count }),
    ...clipReply.shape,
    scripted: z.boolean(),
    marks: marks.refine(({ points }) => points.length <= MAX_FIELDS),
    /** For each text of the step: whether its field is known to hold no secret. */
    plain: z.array(z.boolean()).max(MAX_FIELDS),
    taken: z.boolean(),
    pasted: z.enum(['text', 'image', 'files']),
    tabs: z.array(tabInfo).max(100),
    scroll: z.object({ x: z.int(), y: z.int(), max_y: count }),
    download,
  })
  .partial();
export type Outcome = z.infer<typeof outcome>;

export const stepReply = z.object({
  fault: z.object({ code: z.enum(Object.keys(FAULTS) as [FaultCode]), detail: words }).optional(),
  outcome: outcome.default({}),
  news: news.optional(),
});
