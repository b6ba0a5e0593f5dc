const KEPT_LINES = 12;

/** The last lines that a build has printed, but for those that only tell its progress. */
export class BuildLog {
  private lines: string[] = [];

  readonly add = (line: string): void => {
    if (!line.startsWith('I: ')) this.lines = [...this.lines.slice(1 - KEPT_LINES), line.slice(0, 300)];
  };

  get tail(): string {
    return this.lines.join('\n');
  }
}
