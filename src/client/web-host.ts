import { RigyardError } from '../protocol/errors.js';

function refuse(): never {
  throw new RigyardError('invalid', 'A web page has no folders of its own. This call works only in Node.');
}

export { refuse as absolutePath, refuse as loadCopying };
