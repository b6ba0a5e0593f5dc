#!/usr/bin/env node
import { type Command, CommanderError } from 'commander';
import { errnoOf, messageOf, RigyardError } from '../protocol/errors.js';
import { extend } from './extend.js';
import { withFlagNames } from './flag-names.js';
import { printable, remark } from './output.js';
import { buildProgram } from './program.js';
import { Interrupted, OWN_FAILURE, statusOfSignal } from './session.js';

const program = buildProgram();
let running: Command = program;
program.hook('preAction', (_program, command) => void (running = command));
const failure = ['run', 'exec', 'ssh', 'agent'].includes(process.argv[2] ?? '') ? OWN_FAILURE : 1;

// A reader that has gone fails the write that is waiting for it.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  await extend(program, process.argv.slice(2));
  await program.parseAsync();
} catch (error) {
  if (error instanceof Interrupted) process.exitCode = statusOfSignal(error.message);
  else if (error instanceof CommanderError) process.exitCode = error.exitCode && failure;
  else if (errnoOf(error) === 'EPIPE') process.exitCode = statusOfSignal('SIGPIPE');
  else {
    remark(error instanceof RigyardError ? withFlagNames(error.message, running) : messageOf(error));
    const said = error instanceof RigyardError && error.guestText?.trim();
    if (said) process.stderr.write(`${printable(said).replaceAll(/^/gm, '  | ')}\n`);
    process.exitCode = failure;
  }
}

// An unread stdin would keep the process alive.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
);
process.exit();
