// `rigyard`.
import './surface-types.js';

export * from '../client/index.js';
