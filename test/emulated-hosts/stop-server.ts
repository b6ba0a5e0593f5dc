import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { signalProcess } from '../../src/adapters/host/process-table.js';

/** For a host that shares this machine's processes, where a server would outlast the script. It ends its machines as it stops. */
export function stopServer(serverFile: string) {
  if (!existsSync(serverFile)) return;
  const { pid } = JSON.parse(readFileSync(serverFile, 'utf8'));
  signalProcess(pid, 'SIGTERM');
  execFileSync('tail', [`--pid=${pid}`, '-f', '/dev/null']);
}
