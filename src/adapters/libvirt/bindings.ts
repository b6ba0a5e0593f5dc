import { messageOf } from '../../protocol/errors.js';

/** What is used of the package. It is optional, so its own types may not be there. */
interface Hypervisor {
  connectOpen(): Promise<void>;
  connectClose(): Promise<void>;
  domainCreateXML(xml: string): Promise<Domain>;
  domainLookupByName(name: string): Promise<Domain>;
}

interface Domain {
  getInfo(): Promise<{ state: number }>;
  suspend(): Promise<void>;
  resume(): Promise<void>;
  destroy(): Promise<void>;
}

const PACKAGE = '@unraid/libvirt';
export const PAUSED = 3;

export class MissingBindings extends Error {}

/** The addon's threads point at these without holding them, so they must not be collected during a call. */
const inUse = new Set<object>();

async function load(uri: string): Promise<Hypervisor> {
  try {
    const bindings: { Hypervisor: new (options: { uri: string }) => Hypervisor } = await import(PACKAGE);
    // This is what loads the addon.
    return new bindings.Hypervisor({ uri });
  } catch (error) {
    throw new MissingBindings(messageOf(error));
  }
}

/** Each use has a connection of its own, since the daemon may restart while its domains run. */
export async function withDaemon(uri: string, use: (daemon: Hypervisor) => Promise<unknown>): Promise<void> {
  const daemon = await load(uri);
  inUse.add(daemon);
  await daemon.connectOpen();
  await use(daemon).finally(() => daemon.connectClose());
}

export function withDomain(uri: string, name: string, use: (domain: Domain) => Promise<unknown>): Promise<void> {
  return withDaemon(uri, async (daemon) => {
    const domain = await daemon.domainLookupByName(name);
    inUse.add(domain);
    await use(domain);
  });
}
