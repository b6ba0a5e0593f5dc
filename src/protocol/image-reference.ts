import { z } from 'zod';

const HUB = 'docker.io';
const HUB_ALIASES = ['index.docker.io', 'registry-1.docker.io'];
const HOST = /^(?:[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:]+\])(?::\d{1,5})?$/;
const PATH_PART = /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;
export const DIGEST = /^sha256:[0-9a-f]{64}$/;
/** How container tools name what is not in a registry. */
const TRANSPORT =
  /^(?:(?:docker|oci)-archive|docker-daemon|containers-storage|dir|oci|ostree|sif|tarball|file):(?!\d+\/)/i;
const ARCHIVE = /\.(?:tar|tgz|gz|xz|zst|bz2|zip|qcow2|img|iso|sif)$/i;
const EXPECTED = 'expected an image in a registry, such as debian:13 or registry.example.com/team/app:1.2';

export interface ImageReference {
  registry: string;
  /** With its registry. */
  repository: string;
  tag: string | undefined;
  digest: string | undefined;
}

function registryOf(host: string): string | undefined {
  const name = host.toLowerCase();
  if (!HOST.test(name) || !URL.canParse(`https://${name}`)) return undefined;
  return HUB_ALIASES.includes(name) ? HUB : name;
}

/** Reads a reference as Docker does. What is none gives the reason. */
export function parseReference(typed: string): ImageReference | string {
  const text = typed.trim().replace(/^(?:docker|https?):\/\//i, '');
  if (text.startsWith('-')) return `it looks like a flag; ${EXPECTED}`;
  if (/^[/.~]|\\/.test(text) || TRANSPORT.test(text) || (ARCHIVE.test(text) && !/:[^/]*$/.test(text)))
    return 'it names a file or a folder. Push the image to a registry, and give its name there';
  const [, name = '', tag, digest] = /^([^@]*?)(?::([^:/@]*))?(?:@(.*))?$/s.exec(text) ?? [];
  const parts = name.toLowerCase().split('/');
  const hasHost = parts.length > 1 && /[.:]|^localhost$/.test(parts[0] ?? '');
  const registry = hasHost ? registryOf(parts.shift() ?? '') : HUB;
  if (!registry || !parts.every((part) => PATH_PART.test(part)) || (tag !== undefined && !TAG.test(tag)))
    return EXPECTED;
  if (digest !== undefined && !DIGEST.test(digest.toLowerCase()))
    return 'expected a digest of "sha256:" and 64 hex digits after the @';
  if (registry === HUB && parts.length === 1) parts.unshift('library');
  return {
    registry,
    repository: [registry, ...parts].join('/'),
    tag: tag ?? (digest ? undefined : 'latest'),
    digest: digest?.toLowerCase(),
  };
}

export function spellReference({ repository, tag, digest }: ImageReference): string {
  return `${repository}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`;
}

/** The message does not repeat it, since it may hold a password. */
export const imageReference = z
  .string()
  .max(500, { abort: true, error: 'must be at most 500 characters' })
  .transform((text, context) => {
    const read = parseReference(text);
    if (typeof read !== 'string') return read;
    context.addIssue(read);
    return z.NEVER;
  });

export const registryHost = z
  .string()
  .max(300)
  .transform((text, context) => {
    const registry = registryOf(text.trim().replace(/^https?:\/\/|\/(?:v[12]\/?)?$/gi, ''));
    if (!registry) context.addIssue('expected the host of a registry, such as ghcr.io or registry.example.com:5000');
    return registry ?? z.NEVER;
  });
