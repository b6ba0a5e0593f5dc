import { homedir } from 'node:os';
import { join } from 'node:path';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { parse } from 'smol-toml';
import { z } from 'zod';
import { readExtraCas } from '../../gate/host-config.js';
import { textOf } from '../../gate/toolchains.js';
import { listFolder } from '../../host/files.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/;
const registriesConf = z.object({
  registry: z
    .array(
      z.object({ prefix: z.string().optional(), location: z.string().optional(), insecure: z.boolean().optional() }),
    )
    .default([]),
});

/** How far a registry's connections are checked. */
export interface Trust {
  context: SecureContext;
  /** It may speak plain HTTP, or show any certificate. */
  isInsecure: boolean;
}

/** Where Podman and Docker keep their settings. */
const usualFolders = (): string[] => [join(homedir(), '.config/containers'), '/etc/containers', '/etc/docker'];

async function filesIn(folders: readonly string[], name: string): Promise<string[]> {
  const listed = folders.map(async (folder) =>
    // Another user's settings are none of ours.
    (await listFolder(join(folder, name)).catch(() => [])).map((file) => join(folder, name, file)),
  );
  return (await Promise.all(listed)).flat();
}

async function isListedInsecure(registry: string, folders: readonly string[]): Promise<boolean> {
  const dropIns = (await filesIn(folders, 'registries.conf.d')).filter((file) => file.endsWith('.conf'));
  const texts = await Promise.all(
    [...folders.map((folder) => join(folder, 'registries.conf')), ...dropIns].map(textOf),
  );
  return texts
    .flatMap((text) => registriesConf.parse(parse(text)).registry)
    .some(({ prefix, location, insecure }) => insecure && (prefix ?? location) === registry);
}

/** The host's own CAs, and what its container tools were told about this registry. */
export async function readTrust(registry: string, folders = usualFolders()): Promise<Trust> {
  const files = await filesIn(folders, join('certs.d', registry));
  const cas = await Promise.all(files.filter((file) => file.endsWith('.crt')).map(textOf));
  const cert = files.find((file) => file.endsWith('.cert'));
  const client = cert && { cert: await textOf(cert), key: await textOf(cert.replace(/cert$/, 'key')) };
  return {
    context: createSecureContext({ ca: [...rootCertificates, ...(await readExtraCas({})), ...cas], ...client }),
    isInsecure: LOOPBACK.test(registry) || (await isListedInsecure(registry, folders)),
  };
}
