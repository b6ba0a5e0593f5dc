/** A read goes down through each layer, and QEMU opens each as it starts. */
export const MAX_LAYERS = 12;
/** A layer joins a merge if it is at most this many times the size of what is merged above it. */
const MERGE_RATIO = 2;

/**
 * How many of a parent's layers, given by their sizes from the oldest, a new snapshot keeps. Its own layer replaces the rest.
 * Only a chain that is full is merged, and then only its small layers, so a large layer is seldom written again.
 */
export function keptLayers(sizes: readonly number[]): number {
  if (sizes.length < MAX_LAYERS) return sizes.length;
  let kept = MAX_LAYERS - 1;
  let mergedBytes = sizes.slice(kept).reduce((sum, bytes) => sum + bytes, 0);
  while (kept > 0 && (sizes[kept - 1] ?? 0) <= MERGE_RATIO * mergedBytes) mergedBytes += sizes[--kept] ?? 0;
  return kept;
}
