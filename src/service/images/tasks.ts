import { newId } from '../../actors/host/ids.js';
import type { Log } from '../../actors/host/log.js';
import type { ReportStage } from '../../actors/host/machine.js';
import { unlessAborted } from '../../protocol/abort.js';
import { asRigyardError, RigyardError } from '../../protocol/errors.js';
import type { CustomImage, ImageTask } from '../../protocol/images.js';

const KEPT_ENDED = 20;

interface Entry {
  workspace: string;
  /** A second task with the key of one that runs joins it. */
  key: string;
  task: ImageTask;
  ended: Promise<void>;
}

/** The pulls and imports that this server runs. Only their results are stored. */
export class ImageTasks {
  private entries: Entry[] = [];

  constructor(private readonly log: Log) {}

  get busy(): boolean {
    return this.entries.some(({ task }) => task.state === 'running');
  }

  has(id: string): boolean {
    return this.entries.some(({ task }) => task.id === id);
  }

  list(workspace: string): ImageTask[] {
    return this.entries.flatMap((entry) => (entry.workspace === workspace ? [entry.task] : []));
  }

  start(workspace: string, name: string, key: string, work: (report: ReportStage) => Promise<CustomImage>): ImageTask {
    const same = this.entries.filter((entry) => entry.workspace === workspace && entry.key === key);
    const running = same.find(({ task }) => task.state === 'running');
    if (running) return running.task;

    const task: ImageTask = { id: newId('task'), name, state: 'running', stage: 'starting', image: null, error: null };
    const ended = work((stage) => void Object.assign(task, { stage })).then(
      (image) => void Object.assign(task, { state: 'done', image }),
      (err: unknown) => {
        const { code, detail, guest_text } = asRigyardError(err).toProblem();
        if (code === 'internal') this.log.error({ err }, 'An image could not be added');
        Object.assign(task, { state: 'failed', error: { code, detail, guest_text } });
      },
    );
    const stale = [...same, ...this.entries.filter((each) => each.task.state !== 'running').slice(0, -KEPT_ENDED)];
    this.entries = [...this.entries.filter((entry) => !stale.includes(entry)), { workspace, key, task, ended }];
    return task;
  }

  /** With a signal, waits until it has ended or the signal aborts. */
  async get(workspace: string, id: string, signal?: AbortSignal): Promise<ImageTask> {
    const entry = this.entries.find((each) => each.workspace === workspace && each.task.id === id);
    if (!entry)
      throw new RigyardError(
        'not_found',
        'There is no such pull or import. A restart of the server ends them, so start it again.',
      );
    // Its caller has gone.
    if (signal) await unlessAborted(entry.ended, signal).catch(() => {});
    return entry.task;
  }
}
