import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The project folder, and the folder beside it in which Rigyard keeps what it knows of the project. */
export class Places {
  constructor(
    readonly project: string,
    private readonly state: string,
  ) {}

  inProject(path: string): string {
    return path === '' ? this.project : `${this.project}/${path}`;
  }

  inState(...names: string[]): string {
    return join(this.state, ...names);
  }

  /** Makes the folder if need be. */
  stateFolder(...names: string[]): string {
    mkdirSync(this.inState(...names), { recursive: true });
    return this.inState(...names);
  }

  scratch(): Disposable & { path: string } {
    const path = mkdtempSync(join(this.stateFolder('scratch'), 'work-'));
    return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
  }

  /** Undefined if it is missing or damaged: the rig's user is root, and may have removed it. */
  load(name: string): unknown {
    try {
      return JSON.parse(readFileSync(this.inState(name), 'utf8'));
    } catch {
      return undefined;
    }
  }

  save(name: string, json: string | Buffer): void {
    const path = this.inState(name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.new`, json);
    renameSync(`${path}.new`, path);
  }
}
