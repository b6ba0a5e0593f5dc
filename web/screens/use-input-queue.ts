import { useCallback, useRef } from 'react';
import { toastError } from '../parts/toasts.js';

/** Keeps a person's input in order: a paste takes longer than the Enter that follows it. */
export function useInputQueue(): (work: () => unknown) => void {
  const last = useRef<Promise<unknown>>(Promise.resolve());
  return useCallback((work) => void (last.current = last.current.then(work).catch(toastError)), []);
}
