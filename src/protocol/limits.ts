const KB = 1024;
const MB = 1024 * KB;

/** The limits that `docs/limits.md` states. */
export const LIMITS = {
  bodyBytes: MB,
  /** Room for `textFieldBytes` of text in which JSON escapes every character. */
  actionBodyBytes: 50 * MB,
  /** In what a caller sends. Each value takes far more memory than its text, and more still if it is wrong. */
  jsonValues: 20_000,
  jsonDepth: 100,
  /** Each of `stdin`, `stdout`, `stderr` and a file's `content`. */
  textFieldBytes: 8 * MB,
  modelTextChars: 30_000,
  /** Linux takes no single argument over 128 KB. */
  commandBytes: 120 * KB,
  /** Each of `argv` and `env`, in all. */
  argumentsBytes: 512 * KB,
  /** The `env` of an open, in all. */
  openEnvBytes: 64 * KB,
  labelsBytes: 8 * KB,
  waitMs: 10 * 60_000,
  socketFrameBytes: MB,
  runningActions: 512,
  openViews: 128,
  /** In one request. */
  forks: 32,
  /** Of one live rig. */
  checkpoints: 32,
  worktreeBytes: 4096 * MB,
  worktreeFiles: 500_000,
  carriedBytes: 1024 * MB,
  /** For each person. */
  rescues: 1000,
  images: 200,
  /** Of a registry image: as it is pulled, and again unpacked. */
  imageBytes: 24 * 1024 * MB,
  imageFiles: 1_500_000,
  importedBytes: 128 * 1024 * MB,
  appBytes: 2048 * MB,
  appFiles: 100_000,
  egressRules: 1000,
  /** Of a prompt or a tool call that a guest reports, the log keeps this much. */
  reportChars: 2000,
  reportBytes: 8 * 1024 * 1024,
  reportsPerMinute: 300,
  secrets: 100,
  secretChars: 8192,
  pendingAsks: 20,
  askChoices: 20,
  /** In an ask of a plugin's. */
  pickerChoices: 1000,
  askChars: 1000,
  automaticForwards: 16,
  keptForwards: 64,
  /** For each rig, through all of its forwarded ports. The link has room for its actions beside them. */
  inboundConnections: 384,
  /** In each few seconds of a recording: of output and pictures, and as much again of actions' results. */
  stretchBytes: 4 * MB,
  pastedBytes: MB,
  pageEvents: 1000,
  consoleTailBytes: 4 * KB,
} as const;
