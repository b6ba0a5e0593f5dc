import { setMaxListeners } from 'node:events';
import type { FaultCode } from '../faults.js';
import type { Chooser, Dialog } from './engine.js';
import { Fault } from '../fault.js';

/** What is known of one tab, without asking its page. */
export class Tab {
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
  private replacer = new AbortController();

  constructor(
    public number: number,
    readonly page: string,
  ) {}

  /** Aborts, with a fault, when the page can no longer answer. */
  get blocked(): AbortSignal {
    setMaxListeners(0, this.blocker.signal);
    return this.blocker.signal;
  }

  /** Aborts when another document takes the place of this one. What was asked of the old may never be answered. */
  get replaced(): AbortSignal {
    setMaxListeners(0, this.replacer.signal);
    return this.replacer.signal;
  }

  progress(phase: Tab['phase'], failure: string | undefined): void {
    if (phase === 'asked') Object.assign(this, { loads: this.loads + 1, failure: undefined });
    Object.assign(this, { phase, failure: failure ?? this.failure });
    if (phase !== 'arriving') return;
    this.replacer.abort(new Fault('failed', 'The page was replaced meanwhile.'));
    this.replacer = new AbortController();
  }

  setDialog(dialog: Dialog | undefined): void {
    this.dialog = dialog;
    if (this.ended) return;
    if (dialog)
      return this.blocker.abort(new Fault('dialog_open', `${dialog.type} dialog: ${JSON.stringify(dialog.message)}`));
    if (this.blocked.aborted) this.blocker = new AbortController();
  }

  end(code: FaultCode): void {
    this.setDialog(undefined);
    this.ended ??= new Fault(code);
    this.blocker.abort(this.ended);
  }
}
