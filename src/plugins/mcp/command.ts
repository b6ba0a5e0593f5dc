import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type CliCommand, parseInput, RigyardError, tokenRequest, whole, z } from '../../plugin/index.js';
import type { Launch } from './launched-yard.js';

function existingFolder(folder: string): string {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return resolve(folder);
  throw new RigyardError('invalid', `--worktree: there is no folder ${folder}.`);
}

export const mcpCommand: CliCommand = {
  description: 'serve MCP on stdio, as an agent',
  options: [
    {
      flags: '--allow <rule>',
      description: 'let the rig reach a host, such as example.com, or a preset, such as npm (repeatable)',
      list: true,
    },
    {
      flags: '--host-port <n>',
      description: "let the rig reach this port of the host's loopback, as localhost (repeatable)",
      list: true,
    },
    {
      flags: '--image <name>',
      description: "an image from a registry in place of the terminal's own. For an admin it is pulled if need be",
    },
    { flags: '--no-forward', description: "do not forward the rig's listening ports to the host" },
    {
      flags: '--conversation <id>',
      description: 'share rigs with this conversation, and keep them on exit (default: its own)',
    },
    { flags: '--worktree <dir>', description: 'the folder to copy into its rig (default: this one)' },
    { flags: '--no-worktree', description: 'copy nothing' },
    {
      flags: '--backend <name>',
      description: 'qemu; libvirt; jail, which shares the host kernel; or native, which is not enclosed',
    },
    {
      flags: '--phone <kind>',
      description: 'let it open android or ios rigs, which are not enclosed, with no ask (repeatable)',
      list: true,
    },
    { flags: '--name <name>', description: "the agent's name in the audit log (default: its client's)" },
  ],
  async run(_words, flags, cli) {
    parseInput(tokenRequest.shape.allow, flags.allow, ['--allow']);
    parseInput(tokenRequest.shape.phones, flags.phone, ['--phone']);
    const launch: Launch = {
      ...flags,
      hostPort: parseInput(z.array(whole(1, 65_535)).optional(), flags.hostPort, ['--host-port']),
      ...(typeof flags.worktree === 'string' && { worktree: existingFolder(flags.worktree) }),
    };
    await (await import('./stdio.js')).serveMcpOnStdio(launch, cli);
  },
};
