export const MAX_FIELDS = 100;
export const MAX_FRAME_DEPTH = 5;
export const MAX_FRAMES = 30;
