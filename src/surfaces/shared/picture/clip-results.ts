import { z } from 'zod';
import type { ActionResult } from '../../../plugin/index.js';
import { COPIES, MAX_FILES, MAX_VALUE_CHARS } from './measures.js';

/** What a driver found on a clipboard. `image` is a file's name. */
export const clipReply = z
  .object({
    value: z.string().max(MAX_VALUE_CHARS),
    truncated: z.boolean(),
    copied: z.object({
      changed: z.boolean(),
      image: z
        .string()
        .regex(/^[\w-]{1,64}\.png$/)
        .optional(),
      paths: z.array(z.string().max(4096)).max(MAX_FILES),
    }),
  })
  .partial();
export type ClipReply = z.infer<typeof clipReply>;

export interface ReadFields {
  content: string;
  truncated: boolean;
}

export function readResult(
  { value = '', truncated = false }: ClipReply,
  label = 'clipboard',
): ActionResult<ReadFields> {
  return {
    summary: `The ${label} holds ${truncated ? 'over ' : ''}${value.length} characters.`,
    guestTexts: [{ label, text: value }],
    fields: { content: value, truncated },
    record: { text_bytes: Buffer.byteLength(value) },
  };
}

export function copyResult({
  value: content = '',
  truncated = false,
  copied,
}: ClipReply): ActionResult<ReadFields & { image_path: string | undefined; paths: string[]; changed: boolean }> {
  const { image, paths = [], changed = false } = copied ?? {};
  return {
    summary: changed ? 'Done.' : 'Nothing was copied.',
    fields: { content, truncated, image_path: image && `${COPIES}/${image}`, paths, changed },
    record: { changed, text_bytes: Buffer.byteLength(content), images: image ? 1 : 0, files: paths.length },
  };
}
