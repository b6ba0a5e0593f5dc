import { describeEvent, isRoutine } from '../../events/describe.js';
import { describeAuthor } from '../../protocol/principal.js';
import { toJson } from '../../protocol/json.js';
import { RECORDING_DAMAGED, RECORDING_FULL } from '../../protocol/recording.js';
import { Screens } from '../../protocol/screens.js';
import { terminalFilter } from '../../protocol/terminal-text.js';
import type { Replay } from '../../service/recording/replays.js';
import { type TimelineItem, timelineOf } from './timeline.js';

const SIZE = { width: 100, height: 30 };
/** Leaves the alternate screen and any scroll region. */
const LEAVE_SCREEN = '\x1b[?1047l\x1b[r\x1b[0m\x1b[?25h\x1b[999;1H\r\n';
const CLEAR = `${LEAVE_SCREEN}\x1b[H\x1b[2J`;
const MAX_HELD_NOTES = 50;
/** Their commands are in the recording, or their keys are on a screen. */
const SHOWN_ANYWAY = /^(exec|job_start|pty_\w+)$/;

type CastEvent = [code: 'o' | 'm' | 'r', data: string];

/** An asciicast has one screen. It shows whichever terminal printed last, and events as dim lines among the commands. */
class OneScreen {
  private readonly rigs = new Map<string, Screens>();
  private readonly held: string[] = [];
  /** The PTY that it shows, if any. */
  private shown: string | undefined;
  private filter = terminalFilter('screen');
  private atLineStart = true;

  take(item: TimelineItem): CastEvent[] {
    if (item.kind === 'removed') return this.note('Retention has removed this part of the recording.');
    if (item.kind === 'damaged') return this.note(RECORDING_DAMAGED);
    if (item.kind === 'full') return this.note(RECORDING_FULL);
    if (item.kind === 'event') {
      if (isRoutine(item)) return [];
      const line = `${describeAuthor(item.by)}: ${describeEvent(item)}`;
      const silent = item.type === 'ActionStarted' && SHOWN_ANYWAY.test(String(item.data.action));
      return [['m', line], ...(silent ? [] : this.note(line))];
    }
    if (item.kind === 'picture' || item.kind === 'result') return [];
    const screens = this.rigs.get(item.rig) ?? new Screens();
    this.rigs.set(item.rig, screens);
    screens.apply(item);
    const { size, text = '' } = screens.terminals.get(item.track) ?? {};
    if (!size) return [...this.leave(), this.output(item.text)];

    const name = `${item.rig} ${item.track}`;
    if (item.kind === 'print' && this.shown === name) return [this.output(item.text)];
    this.shown = name;
    this.filter = terminalFilter('screen');
    return [['r', `${size.cols}x${size.rows}`], this.output(CLEAR + text)];
  }

  /** Goes back to the commands, and tells what happened meanwhile. */
  leave(): CastEvent[] {
    if (this.shown === undefined) return [];
    this.shown = undefined;
    this.filter = terminalFilter('screen');
    return [this.output(LEAVE_SCREEN + this.held.splice(0).join(''))];
  }

  private note(text: string): CastEvent[] {
    const line = `\x1b[0;2m# ${text}\x1b[0m\r\n`;
    if (this.shown === undefined) return [this.output(this.atLineStart ? line : `\r\n${line}`)];
    if (this.held.push(line) > MAX_HELD_NOTES) this.held.shift();
    return [];
  }

  private output(text: string): CastEvent {
    this.atLineStart = text.endsWith('\n');
    return ['o', this.filter(text)];
  }
}

/** Version 2 of the format, with a marker for each event. */
export async function* asciicastOf(replays: readonly Replay[], title: string): AsyncGenerator<string> {
  const start = Date.parse(replays[0]?.rig.opened_at ?? '');
  yield `${toJson({ version: 2, ...SIZE, timestamp: Math.floor(start / 1000), title })}\n`;
  const screen = new OneScreen();
  let seconds = 0;
  const lines = (events: CastEvent[]): string => events.map((event) => `${toJson([seconds, ...event])}\n`).join('');
  for await (const item of timelineOf(replays)) {
    seconds = Math.max(seconds, (Date.parse(item.at) - start) / 1000);
    yield lines(screen.take(item));
  }
  yield lines(screen.leave());
}
