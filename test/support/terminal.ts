import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { onTestFinished } from 'vitest';
import { CLI, eventually } from './home.js';

/** The CLI on a terminal, as a person has it. */
export function onTerminal(home, args: string[], cwd = home.folder) {
  const line = [process.execPath, CLI, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
  const child = spawn('script', ['-qec', `exec ${line}`, '/dev/null'], { cwd, env: { ...home.env, SHELL: '/bin/sh' } });
  onTestFinished(() => void child.kill());
  let read = 0;
  const terminal = {
    screen: '',
    status: once(child, 'close').then(([status]) => status),
    async type(prompt: string, keys: string) {
      await eventually(() => {
        if (terminal.screen.includes(prompt, read)) return true;
        if (child.exitCode !== null) throw new Error('It ended');
      }).catch((error) => {
        throw new Error(`${error.message}, without "${prompt}":\n${stripVTControlCharacters(terminal.screen)}`);
      });
      read = terminal.screen.length;
      child.stdin.write(keys);
    },
  };
  child.stdout.on('data', (bytes) => (terminal.screen += bytes));
  return terminal;
}
