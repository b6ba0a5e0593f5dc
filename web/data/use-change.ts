import { type UseMutationResult, useMutation } from '@tanstack/react-query';
import { queries } from './query-client.js';

/** Something that a person asks of the server. A refusal is a toast, unless its caller shows it; either way the page is read again. */
export function useChange<Input = void, Output = unknown>(
  change: (input: Input) => Promise<Output>,
  { shownInPlace = false } = {},
): UseMutationResult<Output, Error, Input> {
  return useMutation({
    mutationFn: change,
    meta: { shownInPlace },
    onSettled: () => queries.invalidateQueries({ predicate: ({ meta }) => !meta?.onRequest }),
  });
}
