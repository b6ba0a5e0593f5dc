import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Short files that take minutes. Vitest goes by a file's size, and would leave one of them running alone at the end. */
const SLOWEST = ['browser/machines', 'desktop/machines', 'forks/machines', 'forks/users', 'console/forks'];

export class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const isSlow = ({ moduleId }) => Number(SLOWEST.some((name) => moduleId.endsWith(`/test/${name}.test.ts`)));
    return (await super.sort(files)).toSorted((a, b) => isSlow(b) - isSlow(a));
  }
}
