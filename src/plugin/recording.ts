import type { TerminalSize } from '../protocol/guest-services.js';
import type { Guest } from './guest.js';

/** Where a surface puts what a replay will show. Each call returns at once, and does nothing while recording is off. */
export interface Recording {
  /** The whole screen, as a JPEG. */
  picture(jpeg: Buffer): void;
  /** More output of the terminal of that name. */
  print(track: string, text: string): void;
  /** Clears that terminal, and draws it with this text. */
  redraw(track: string, size: TerminalSize, text: string): void;
  /** Text that draws what that terminal shows already. A seek then need not go through what led there. */
  sumUp(track: string, size: TerminalSize, text: string): void;
}

export interface RecordContext {
  guest: Guest;
  recording: Recording;
  /** Aborts when recording is paused, or the machine is about to go. */
  signal: AbortSignal;
}

/** A surface at work, recording what its guest shows, whether or not anyone watches. */
export interface RecordingFeed {
  /** If it settles before the signal aborts, another feed is started. */
  ended: Promise<unknown>;
  /** Resolves once the recording has what the guest shows now. Called before a pause, a close and a read. */
  catchUp(signal: AbortSignal): Promise<void>;
}
