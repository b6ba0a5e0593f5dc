import type { FaultCode } from './faults.js';

/** Why a step failed. The server has the words for `code`; the message is what the page had to do with it. */
export class Fault extends Error {
  constructor(
    readonly code: FaultCode,
    detail = '',
  ) {
    super(detail);
  }
}

export function isFault(error: unknown, ...codes: FaultCode[]): error is Fault {
  return error instanceof Fault && codes.includes(error.code);
}

/** A dialog is an outcome like any other, if the step has done all that it was asked. */
export async function orDialog(work: Promise<unknown>): Promise<void> {
  await work.catch((error: unknown) => {
    if (!isFault(error, 'dialog_open', 'tab_closed')) throw error;
  });
}
