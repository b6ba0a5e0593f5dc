/* oxlint-disable no-control-regex -- escape sequences are this file's subject */

/** A control sequence, a string command up to its end, any other escape, or one control character. */
const SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])|\p{Cc}/gu;
const UNFINISHED = /\x1b(?:\[[0-?]{0,64}[ -/]?|[\]PX^_][^\x07\x1b\n]{0,4096}\x1b?|[ -/]?)$/;

const KEPT = {
  /** Colours, and what a progress bar needs. Nothing that reaches an earlier line. */
  lines: /^(?:[\b\t\n\r]|\x1b\[[\d;:]*[mKG])$/,
  /** All that draws. Nothing that makes a terminal answer, or touches its title, clipboard, mouse or keyboard. */
  screen: /^(?:[\b\t\n\r]|\x1b(?:[78DEM]|\([0B]|\[[\d;:]*[@A-HJ-MPSTXZ`abdefmrsu]|\[\?(?:7|25|47|104[79])[hl]))$/,
};

/** Takes a guest's output in pieces, and gives what is safe to show on someone's own terminal. */
export function terminalFilter(kept: keyof typeof KEPT): (piece: string) => string {
  let unfinished = '';
  return (piece) => {
    const text = unfinished + piece;
    unfinished = UNFINISHED.exec(text.slice(-4200))?.[0] ?? '';
    return text
      .slice(0, text.length - unfinished.length)
      .replaceAll(SEQUENCE, (sequence) => (sequence === '\n' || KEPT[kept].test(sequence) ? sequence : ''));
  };
}

export function withoutEscapes(text: string): string {
  return text.replaceAll(SEQUENCE, (sequence) => (sequence.startsWith('\x1b') ? '' : sequence));
}
