/** What a rig can run out of. */
export const SHORTAGES = ['memory', 'processes', 'disk'] as const;
export type Shortage = (typeof SHORTAGES)[number];

const WORDS: Record<Shortage, string> = {
  memory: 'The rig ran out of memory, and its kernel killed a process. Use less at once, or open a rig with more',
  processes: 'The rig reached its limit of processes. Kill the process group of those that multiply, or close the rig',
  disk: "The rig's disk is full. Remove files from it",
};

/** The cause and the fix, without the last full stop. */
export const describeShortage = (shortage: Shortage): string => WORDS[shortage];
