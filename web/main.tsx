import './no-eval.js';
import './font.css';
import { App } from './app.js';
import { mount } from './look/mount.js';

// A file that misses a screen would take the console's place.
for (const type of ['dragover', 'drop']) addEventListener(type, (event) => event.preventDefault());

mount(<App />);
