import { execFileSync } from 'node:child_process';
import { scratch } from './folders.js';

export const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@t.test', ...args], {
    cwd,
    encoding: 'utf8',
    stdio: 'pipe',
  });

export function repository(files = {}) {
  const folder = scratch({ 'a.txt': 'a\n', 'gone.txt': '', '.gitignore': 'node_modules/\n*.log\n', ...files });
  git(folder, 'init', '-qb', 'main');
  git(folder, 'add', '.');
  git(folder, 'commit', '-qm', 'First');
  return folder;
}
