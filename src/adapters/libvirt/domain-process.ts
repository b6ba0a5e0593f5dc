import { messageOf } from '../../protocol/errors.js';
import { type HostProcess, listProcesses, signalProcess } from '../host/process-table.js';

/** A machine's id is random, and known only to its own home. No domain is ever found by listing. */
export function domainName(machineId: string): string {
  return `rigyard-${machineId}`;
}

/** A domain's QEMU. The daemon starts it, so it is not among its keeper's processes. */
export function qemuOf(name: string, table: readonly HostProcess[] = listProcesses()): HostProcess[] {
  return table.filter((each) => each.commandLine().includes(`\0-name\0guest=${name},`));
}

/** Has the daemon end a domain. QEMU outlives a daemon that is down, and is then killed. */
export async function endDomain(name: string, askDaemon: () => Promise<unknown>): Promise<void> {
  try {
    await askDaemon();
  } catch (refusal) {
    // The bindings give no code for a domain that has ended already. It has no process either.
    try {
      for (const { pid } of qemuOf(name)) signalProcess(pid, 'SIGKILL');
    } catch {
      throw new Error(`The domain ${name} runs as another user, and libvirt did not end it: ${messageOf(refusal)}`);
    }
  }
}
