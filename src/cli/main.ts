#!/usr/bin/env node
import { errnoOf, messageOf, RigyardError } from '../protocol/errors.js';
import { printable, remark } from './output.js';
import { buildProgram } from './program.js';
import { Interrupted, statusOfSignal } from './session.js';

const program = buildProgram();
/** These exit with their command's status, so a failure of Rigyard's own needs one that commands do not use. */
const OWN_FAILURE = ['run', 'exec'].includes(process.argv[2] ?? '') ? 125 : 1;

// A reader that has gone fails the write that is waiting for it.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof Interrupted) process.exitCode = statusOfSignal(error.message);
  else if (errnoOf(error) === 'EPIPE') process.exitCode = statusOfSignal('SIGPIPE');
  else {
    remark(messageOf(error));
    const said = error instanceof RigyardError && error.guestText?.trim();
    if (said) process.stderr.write(`${printable(said).replaceAll(/^/gm, '  | ')}\n`);
    process.exitCode = OWN_FAILURE;
  }
}

// An unread stdin would keep the process alive.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
);
process.exit();
