import type { Command } from 'commander';
import { attach } from '../attach.js';
import { addCommand } from '../command-tree.js';
import { type JsonFlag, printList } from '../output.js';
import { interruption, statusOfSignal, withRig } from '../session.js';

export function addShellCommand(program: Command): void {
  program
    .command('shell')
    .description("attach to a rig's terminal")
    .argument('<rig>')
    .option('--pty <name>', 'a terminal other than main')
    .option('-u, --user <name>', 'the account of a shell that this starts')
    .option('--control', 'hold control while attached')
    .action((id: string, { pty, user, control }: { pty?: string; user?: string; control?: boolean }) =>
      withRig(id, async (rig) => {
        const signal = interruption();
        const greeting = `Attached to ${rig.id}. Ctrl+] detaches, and leaves the shell running.`;
        if (control) await rig.takeControl();
        // By then the rig may be gone, or an admin may have taken over.
        const release = (): unknown => control && Promise.allSettled([rig.releaseControl()]);
        process.exitCode = await attach(rig, { pty, user, greeting, signal }).finally(release);
      }),
    );

  addCommand(program, 'terminals', "list a rig's terminals")
    .argument('<rig>')
    .action((id: string, flags: JsonFlag) =>
      withRig(id, async (rig) => {
        const { terminals } = await rig.act({ action: 'pty_list' });
        await printList(flags, 'terminals', terminals, {
          PTY: ({ pty }) => pty,
          USER: ({ user }) => user,
          STATE: ({ exit }) => (exit ? `exited with ${exit.exit_code ?? statusOfSignal(exit.signal)}` : 'running'),
          COMMAND: ({ command }) => command ?? 'a shell',
        });
      }),
    );
}
