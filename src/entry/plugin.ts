// `rigyard/plugin`.
import './surface-types.js';

export * from '../plugin/public.js';
