import type { Command } from 'commander';
import { invalid } from '../../protocol/errors.js';
import { write } from '../output.js';
import { findRig, interruption, withYard } from '../session.js';
import { HOST_SUFFIX, PLAIN_SHELL, sshConfig } from '../ssh/config.js';
import { executeIn } from './run.js';

interface SshFlags {
  login?: string;
  tty?: boolean;
  stdio?: boolean;
}

function withoutSuffix(host: string): string {
  const typed = host.trim().toLowerCase();
  return typed.endsWith(HOST_SUFFIX) ? typed.slice(0, -HOST_SUFFIX.length) : typed;
}

function ssh(destination: string, words: string[], { login, tty, stdio }: SshFlags): Promise<void> {
  const at = destination.lastIndexOf('@');
  const user = login ?? (at < 0 ? undefined : destination.slice(0, at));
  const command = (words[0] === '--' ? words.slice(1) : words).join(' ') || undefined;
  if (stdio && (command ?? user ?? tty))
    throw invalid('--stdio: it takes only the rig. The SSH client names the rest.');
  return withYard(async (yard) => {
    const rig = await findRig(yard, withoutSuffix(destination.slice(at + 1)));
    if (stdio) {
      // A rig that is gone, or hidden, is told of before SSH starts.
      await rig.ready();
      return (await import('../ssh/server.js')).serveSsh(rig, interruption());
    }
    const onTerminal = tty ?? (command === undefined && process.stdin.isTTY);
    const input = { command: onTerminal ? command : (command ?? PLAIN_SHELL), user };
    await executeIn(yard, rig, input, { tty: onTerminal, ask: true });
  });
}

export function addSshCommands(program: Command): void {
  program
    .command('ssh')
    .description('start a shell or run a command line in a rig, as ssh does')
    .argument('<rig>', 'or ACCOUNT@RIG')
    .argument('[command...]', "joined with spaces, for the rig's shell")
    .passThroughOptions()
    .option('-l, --login <name>', "the account. Default: the rig's own")
    .option('-t, --tty', 'run the command on a terminal')
    .option('--stdio', 'speak SSH on stdin and stdout, for a ProxyCommand')
    .action(ssh);

  program
    .command('ssh-config')
    .description('print what ~/.ssh/config needs, so that ssh, scp, rsync and editors reach rigs')
    .argument('[rigs...]', 'default: every rig, as RIG.rigyard or by its whole id')
    .action(async (typed: string[]) => {
      const find = (): Promise<string[]> =>
        withYard((yard) => Promise.all(typed.map(async (each) => (await findRig(yard, withoutSuffix(each))).id)));
      await write(process.stdout, sshConfig(typed.length > 0 ? await find() : []));
    });
}
