import { z } from 'zod';
import { keyword, label } from './fields.js';
import { imageReference, parseReference, spellReference } from './image-reference.js';
import { LIMITS } from './limits.js';

/** The name of the one imported disk. */
export const DESKTOP_IMAGE = 'desktop';

/** Exactly one image that was pulled or imported. */
export const pinnedImage = z.object({
  name: z.string().describe('Its reference in a registry, or "desktop"'),
  source: z.enum(['registry', 'disk']),
  digest: z.string(),
});
export type PinnedImage = z.infer<typeof pinnedImage>;

export const addedImage = pinnedImage.extend({
  system: z.string().nullable().describe('What it calls its distribution'),
  bytes: z.number().describe('As it was pulled or imported'),
  host_id: z.string().optional().describe('For a disk: the server that holds it'),
});
export type AddedImage = z.infer<typeof addedImage>;

export const customImage = addedImage.extend({
  added_at: z.string(),
  used_for: z.array(z.string()).describe('The kinds of rig that get it unless they name another'),
});
export type CustomImage = z.infer<typeof customImage>;

export const builtImage = z.object({ id: z.string(), name: z.string(), arch: z.string(), built_at: z.string() });
export type BuiltImage = z.infer<typeof builtImage>;

export const registryLogin = z.object({ registry: z.string(), username: z.string() });
export type RegistryLogin = z.infer<typeof registryLogin>;

/** A pull or an import. It goes on if its caller leaves. */
export const imageTask = z.object({
  id: z.string(),
  name: z.string(),
  state: z.enum(['running', 'done', 'failed']),
  stage: z.string(),
  image: customImage.nullable(),
  error: z.object({ code: z.string(), detail: z.string(), guest_text: z.string().optional() }).nullable(),
});
export type ImageTask = z.infer<typeof imageTask>;

export const imageList = z.object({
  images: z.array(customImage),
  built: z.array(builtImage).describe("Rigyard's own"),
  kinds: z.array(z.string()).describe('The kinds of rig that can take an image from a registry'),
  logins: z.array(registryLogin),
  tasks: z.array(imageTask).describe('Those that run, and the last few that have ended'),
});
export type ImageList = z.infer<typeof imageList>;

export const pruned = z.object({ removed: z.array(z.string()), freed_bytes: z.number() });
export type Pruned = z.infer<typeof pruned>;

export const pullRequest = z.strictObject({
  image: imageReference,
  for: keyword.nullish().describe('`terminal` or `chromium`: new rigs of that kind then get it'),
});

export const registryLoginRequest = z.strictObject({
  username: label.regex(/^[^:]*$/, 'must not hold a colon'),
  password: z.string().trim().min(1, 'must not be empty').max(LIMITS.secretChars),
});
export type RegistryLoginRequest = z.input<typeof registryLoginRequest>;

export function describeImage({ name, digest }: PinnedImage): string {
  return name.endsWith(digest) ? name : `${name}@${digest}`;
}

/** The image that someone means by a reference in any spelling, or by a digest. */
export function imageNamed<Image extends PinnedImage>(images: readonly Image[], typed: string): Image | undefined {
  const word = typed.trim().toLowerCase();
  // Lists show the start of a digest.
  const [, start] = /^(?:sha256:)?([\da-f]{12,64})$/.exec(word) ?? [];
  const plain = images.find(({ name, digest }) =>
    start ? digest.startsWith(`sha256:${start}`) : name === DESKTOP_IMAGE && name === word,
  );
  const reference = parseReference(typed);
  if (plain || typeof reference === 'string') return plain;
  const inRepository = (name: string): boolean => name.replace(/(:[^:/@]*)?(@.*)?$/, '') === reference.repository;
  return (
    images.find(({ name }) => name === spellReference(reference)) ??
    images.find(({ name, digest }) => digest === reference.digest && inRepository(name))
  );
}
