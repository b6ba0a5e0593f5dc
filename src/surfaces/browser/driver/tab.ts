import { setMaxListeners } from 'node:events';
import type { FaultCode } from '../faults.js';
import type { Chooser, Dialog } from './engine.js';
import { Fault } from './fault.js';

/** What is known of one tab, without asking its page. */
export class Tab {
  number: number;
  readonly page: string;
  phase: 'asked' | 'arriving' | 'idle' = 'idle';
  /** How many loads have begun, and why the last one failed, if it did. */
  loads = 0;
  failure: string | undefined;
  dialog: Dialog | undefined;
  chooser: Chooser | undefined;
  /** The last address that was seen, and the one that it had when its page was lost. */
  url = 'about:blank';
  lostUrl: string | undefined;
  ended: Fault | undefined;
  private blocker = new AbortController();

  constructor(number: number, page: string) {
    this.number = number;
    this.page = page;
    setMaxListeners(0, this.blocked);
  }

  /** Aborts, with a fault, when the page can no longer answer. */
  get blocked(): AbortSignal {
    return this.blocker.signal;
  }

  setDialog(dialog: Dialog | undefined): void {
    this.dialog = dialog;
    if (this.ended) return;
    if (dialog)
      return this.blocker.abort(new Fault('dialog_open', `${dialog.type} dialog: ${JSON.stringify(dialog.message)}`));
    if (!this.blocked.aborted) return;
    this.blocker = new AbortController();
    setMaxListeners(0, this.blocked);
  }

  end(code: FaultCode): void {
    this.setDialog(undefined);
    this.ended ??= new Fault(code);
    this.blocker.abort(this.ended);
  }
}
