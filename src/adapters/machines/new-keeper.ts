import * as Cause from 'effect/Cause';
import * as Effect from 'effect/Effect';
import * as Exit from 'effect/Exit';
import { BootFailure } from '../../actors/host/machine.js';
import { messageOf } from '../../protocol/errors.js';
import { Keeper } from './keeper.js';
import { step, type Task } from './task.js';

interface KeeperPlan {
  /** The folder of the backend's machines. A later server sweeps it. */
  parent: string;
  /** Whether the machine runs on after a success. */
  keep: boolean;
  /** Ends the machine, and gives the tail of its console. */
  destroy(keeper: Keeper): Promise<string>;
  failure?(error: unknown, consoleTail: string): BootFailure;
}

function didNotBoot(error: unknown, consoleTail: string): BootFailure {
  return new BootFailure(`The machine did not boot: ${messageOf(error)}`, consoleTail);
}

/** Boots a machine under a new keeper. If that fails, the machine is destroyed, and the error is a `BootFailure`. */
export function withNewKeeper<Result>(plan: KeeperPlan, boot: (keeper: Keeper) => Task<Result>): Task<Result> {
  return Effect.suspend(() => {
    let consoleTail: string | undefined;
    const keeper = Effect.acquireRelease(
      step(() => Keeper.create(plan.parent)),
      (made, exit) =>
        Effect.promise(async () => {
          if (!plan.keep || Exit.isFailure(exit)) consoleTail = await plan.destroy(made);
        }),
    );
    return Effect.scoped(Effect.flatMap(keeper, boot)).pipe(
      Effect.catchAllCause((cause) => {
        const error = Cause.squash(cause);
        return Effect.fail(consoleTail === undefined ? error : (plan.failure ?? didNotBoot)(error, consoleTail));
      }),
    );
  });
}
