export const MAX_WINDOWS = 100;
export const MAX_TITLE_CHARS = 300;
