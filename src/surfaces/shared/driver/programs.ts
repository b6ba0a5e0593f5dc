import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { DriverHost } from '../../../plugin/guest-side.js';

/** Runs a program to its end, and gives its output. */
export async function run(host: DriverHost, [program = '', ...args]: string[]): Promise<string> {
  const child = host.spawn(program, args, { stdio: ['ignore', 'pipe', 'ignore'] });
  const [output, [status]] = await Promise.all([text(child.stdout as Readable), once(child, 'exit')]);
  if (status !== 0) throw new Error(`${program} ended with status ${status}.`);
  return output;
}

/** The first line of a program's that matches. It rejects, with the last lines, if the program ends first. */
export function firstMatch(child: ChildProcess, stream: Readable, pattern: RegExp): Promise<string> {
  return new Promise((resolve, reject) => {
    const said: string[] = [];
    createInterface({ input: stream }).on('line', (line) => {
      if (said.push(line) > 5) said.shift();
      const [match] = pattern.exec(line) ?? [];
      if (match !== undefined) resolve(match);
    });
    child.once('error', reject).once('exit', () => reject(new Error(`${child.spawnfile} ended. ${said.join(' ')}`)));
  });
}

export function killProcess(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It has ended already.
  }
}

/** Calls back once a browser has ended, and ends what it leaves behind. */
export function onExit(child: ChildProcess, exited: () => void): void {
  child.once('error', exited).once('exit', () => {
    if (child.pid) killProcess(-child.pid);
    exited();
  });
}

/** Ends those of a browser's processes whose command line matches. */
export function killChildren({ pid }: ChildProcess, pattern: RegExp): void {
  for (const name of readdirSync('/proc').filter((each) => /^\d+$/.test(each))) {
    try {
      const stat = readFileSync(`/proc/${name}/stat`, 'latin1');
      const session = Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[3]);
      if (session === pid && pattern.test(readFileSync(`/proc/${name}/cmdline`, 'latin1'))) killProcess(Number(name));
    } catch {
      // It ended meanwhile.
    }
  }
}
