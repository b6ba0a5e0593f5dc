import './no-eval.js';
import './font.css';
import { App } from './app.js';
import { mount } from './look/mount.js';

mount(<App />);
